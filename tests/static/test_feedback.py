"""Feedback on practice, and the receipt of a study that pays by key, in a browser."""

import pytest

from harness.browser import PHONE
from tests.support.keyed_study import KEYED_STUDY


@pytest.fixture
def person(lab, enter):
    """Someone at the first practice trial."""
    (lab.server.workspace.studies_folder / "keyed.toml").write_text(KEYED_STUDY, encoding="utf-8")
    person = enter("keyed", device=PHONE)
    person.consent()
    person.press("Continue")
    person.wait_for("practice")
    person.press("Start the practice")
    return person


def type_answer(person, value):
    person.wait_for("question", "survey")
    person.view.locator("input").fill(str(value))
    person.leave_screen()
    person.view.locator(".primary").click()


def feedback_on(person, value):
    type_answer(person, value)
    person.wait_for("feedback")
    assert not person.accessibility_faults()
    text = person.text()
    person.press("Continue")
    return text


def test_practice_gives_each_key_after_its_answer_and_the_receipt_explains_the_bonus(person):
    assert "The right answer is 7,351." in feedback_on(person, 12)
    assert "That is right." in feedback_on(person, 7352)
    person.wait_for("ready")
    person.press("Start")
    for _ in range(5):
        person.wait_for("question")
        person.slide_to(50)
        person.leave_screen()
        person.submit()
    type_answer(person, 7353)
    person.wait_for("survey", "question")
    person.view.locator("#bonus", has_text="$0.03").wait_for()
    type_answer(person, 1)
    person.wait_for("debrief")
    notes = person.text()
    assert "was drawn at random for payment" in notes
    assert "You earned $0.03 more along the way." in notes
    assert person.earnings()["Bonus"] % 200 in (3 + 10 + rain for rain in (36, 37, 38))
    assert not person.accessibility_faults()


def test_practice_goes_on_without_feedback_in_an_outage(person):
    person.page.route("**/api/feedback", lambda route: route.abort())
    assert "cannot check your answer just now" in feedback_on(person, 12)
    person.page.unroute("**/api/feedback")
    assert "The right answer is 7,352." in feedback_on(person, 12)
    assert person.text("#connection") == ""
