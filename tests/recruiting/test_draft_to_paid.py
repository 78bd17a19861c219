"""The whole path on each fake, with a real server, real Chromium and real boto3."""

from urllib.parse import parse_qsl

import pytest

from tests.support.browser import DESKTOP, Participant, launch_chromium, use_fake_clock
from tests.support.fake_recruiter import environment, recruit_through
from tests.support.servers import serving

CROWD = 450


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


def take_part_in_chromium(browser, fake, study, person):
    """The total on the last screen. What is sent to the recruiter's own site goes to the fake."""

    def intercept(route):
        fake.hand_in(person, route.request.url, dict(parse_qsl(route.request.post_data or "")))
        route.fulfill(content_type="text/html", body="<p id=thanks>Submitted</p>")

    with browser.new_context(**DESKTOP) as context:
        use_fake_clock(context)
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), intercept)
        view = page = context.new_page()
        if fake.service == "mturk":
            page.goto(fake.frame(fake.preview()))
            assert page.frames[1].inner_text("h1") == "Accept this HIT to begin"
            page.goto(fake.frame(fake.link(person)))
            view = page.frames[1]
        else:
            page.goto(fake.link(person))
        participant = Participant(view)
        participant.complete(study)
        total = participant.earnings()["Total"]
        participant.press("Return to MTurk" if fake.service == "mturk" else "Return to Prolific")
        view.wait_for_selector("#thanks")
        assert not participant.faults
    return total


@pytest.mark.parametrize("service", ["prolific", "mturk"])
def test_everyone_receives_what_their_screen_showed(desk, fake, browser):
    workspace = desk.lab.workspace
    with serving(workspace) as server:
        study = recruit_through(workspace, "exp1", fake.service, server.url, participants=CROWD + 1)
        said = desk.run("recruit", "draft", "exp1")
        said += desk.run("recruit", "publish", "exp1", input="y\n")
        shown = {fake.person(0): take_part_in_chromium(browser, fake, study, fake.person(0))}
        shown |= fake.send_people(CROWD)
        said += desk.run("recruit", "stop", "exp1")
    assert len(shown) == CROWD + 1
    assert set(shown.values()) == set(range(100, 191, 10))

    said += desk.pay("--send", input="y\n")
    assert f"Approvals: $451.00 to {CROWD + 1} people" in said
    fake.settle()
    said += desk.send()
    fake.settle()

    assert fake.received() == shown
    assert desk.balance() == (sum(shown.values()), 0, 0)
    for name in ("PROLIFIC_TOKEN", "AWS_SECRET_ACCESS_KEY"):
        assert environment("")[name] not in said + server.log.read_text()
