"""The whole path on each fake, with a real server, real Chromium and real boto3."""

import pytest

from harness.browser import launch_chromium
from harness.servers import serving
from tests.support.fake_recruiter import environment, recruit_through
from tests.support.recruited import take_part_in_chromium

CROWD = 450


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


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
