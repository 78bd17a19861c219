"""axe-core on every screen."""

import pytest

from harness.browser import DESKTOP, PHONE


def tour(lab, person):
    """Visit every screen, and yield its name once it is showing."""
    study, page = person.study, person.page
    yield person.wait_for("consent")
    person.press("I do not agree")
    yield person.wait_for("declined")
    person.press("Back to the consent form")
    person.consent()
    yield "instructions"
    person.press("Continue")
    person.take_check(study, right=False)
    person.wait_for("check")
    page.get_by_text("Read the instructions again").click()
    yield "check"
    person.take_check(study)
    yield person.wait_for("practice")
    person.press("Start the practice")
    yield person.wait_for("cue")
    person.press("Next")
    yield person.wait_for("digits")
    yield person.wait_for("question")
    person.slide_to(73)
    person.clock("runUntil", 18_000)
    yield "question, set and nearly over"
    yield person.wait_for("too-late")
    yield person.wait_for("probe")
    person.answer_probe(True)
    yield person.wait_for("ready")
    person.press("Start")
    page.context.set_offline(True)
    for _ in range(study.timeline.n_trials):
        person.trial(study)
    yield person.wait_for("survey")
    person.press("Finish")
    yield person.wait_for("saving")
    page.context.set_offline(False)
    yield person.wait_for("debrief")
    person.press("Withdraw from the study")
    yield "withdrawal dialog"
    page.context.set_offline(True)
    person.press("Withdraw")
    yield person.wait_for("withdrawing")
    page.context.set_offline(False)
    yield person.wait_for("withdrawn")
    yield from tour_dead_ends(lab, person)


def tour_dead_ends(lab, person):
    page = person.page
    page.goto(lab.link("exp4", ""))
    yield person.wait_for("notice")
    page.goto(f"{lab.server.url}/s/exp4?as=preview")
    person.consent()
    person.press("Continue")
    for _ in range(2):
        person.take_check(person.study, right=False)
    yield person.wait_for("failed")
    page.goto(lab.link("plain", f"twice-{person.recruiter_id}"))
    person.begin(lab.study("plain"))
    person.reach_question()
    with page.expect_response("**/api/save"):
        person.clock("setHidden", True)
    page.add_init_script("localStorage.clear(); history.replaceState(null, '')")
    page.reload()
    yield person.wait_for("skipped")
    page.context.new_page().goto(page.url)
    yield person.wait_for("stopped")


@pytest.mark.parametrize(
    ("hands", "device"), [("keyboard", DESKTOP), ("touch", PHONE)], ids=["desktop", "phone"]
)
def test_no_screen_has_a_fault(lab, enter, hands, device):
    person = enter("exp4", hands=hands, device=device)
    found = {screen: person.accessibility_faults() for screen in tour(lab, person)}
    assert {screen: found for screen, found in found.items() if found} == {}


def test_the_check_sees_a_planted_fault(enter):
    person = enter("plain")
    person.wait_for("consent")
    person.view.locator("h1").evaluate("(title) => { title.style.color = '#eee'; }")
    assert [name for name, _ in person.accessibility_faults()] == ["color-contrast"]


@pytest.mark.parametrize(("motion", "moving"), [("no-preference", True), ("reduce", False)])
def test_nothing_moves_for_someone_who_asks_for_less_motion(start, motion, moving):
    person = start("weather", device=DESKTOP | {"reduced_motion": motion})
    person.page.context.set_offline(True)
    person.trial(person.study)
    person.trial(person.study)
    person.wait_for("saving")
    count = "document.querySelector('main').getAnimations({ subtree: true }).length"
    assert bool(person.view.evaluate(count)) == moving
