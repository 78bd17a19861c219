"""Safari's engine, which has its own text selection and no Element Timing."""

import secrets
import time
from types import SimpleNamespace

from tests.support.webdriver import BACKSPACE, ENTER, launch_webkit

TRACK = "//*[@class='track']"
QUESTION = "//*[@id='question']"


def test_a_drag_selects_no_text_and_answers_are_stored_as_given(lab):
    person = SimpleNamespace(recruiter_id=secrets.token_hex(8), study=lab.study("plain"))
    with launch_webkit() as browser:

        def go(*steps):
            for screen, label in steps:
                browser.wait_for(screen)
                browser.press(label)

        browser.visit(lab.link("plain", person.recruiter_id))
        go(("consent", "I agree"), ("instructions", "Continue"), ("ready", "Start"))
        began = time.monotonic()
        go(("cue", "Next"))
        browser.wait_for("question")
        # One drag strays from the line over the text; the other just misses the line.
        line, text = browser.point(TRACK, 0.8), browser.point(QUESTION, 0.1)
        for start in (line, browser.point("//*[@class='ends']", 0.9)):
            browser.drag(start, browser.point(QUESTION, 0.6), text)
            assert browser.evaluate("getSelection().toString()") == ""
        browser.drag(line, text, browser.point(TRACK, 0.25))
        browser.press("Submit")
        browser.wait_for("cue")
        most_ms = 1000 * (time.monotonic() - began)
        for keys in ("99.9", f"8{BACKSPACE}70"):
            go(("cue", "Next"))
            browser.wait_for("question")
            browser.type(keys + ENTER)
        go(("survey", "Finish"))
        browser.wait_for("debrief")
    assert lab.column(person, "judgment") == ["25", "100", "70"]
    assert lab.column(person, "input") == ["mouse", "keyboard", "keyboard"]
    assert 0 < float(lab.column(person, "rt_ms")[0]) < most_ms
