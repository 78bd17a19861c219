"""A participant in real Chromium who comes from a fake recruiter and returns to it."""

from urllib.parse import parse_qsl

from harness.browser import DESKTOP, Participant, use_fake_clock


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
