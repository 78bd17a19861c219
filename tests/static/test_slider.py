"""Answering: by each kind of hand, and without slips between screens."""

import time

import pytest

from harness.browser import DESKTOP, PHONE, ZOOMED

# Whether each part of the question is wholly in view, with nothing to scroll sideways.
FITS = """() => [...document.querySelectorAll(".countdown, #question, .slider, .actions")]
  .map((part) => part.getBoundingClientRect())
  .every((box) => box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)
  && document.documentElement.scrollWidth <= innerWidth"""


def centre(person, selector):
    box = person.view.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def is_untouched(person):
    return not person.view.locator(".thumb").is_visible()


def test_an_untouched_slider_is_never_a_judgment(lab, start):
    person = start("speeded")
    person.reach_question()
    assert is_untouched(person)
    person.page.keyboard.press("Enter")
    person.submit()
    assert person.text(".hint") == "Choose a point on the line first."
    person.wait_for("too-late")
    person.reach_question()
    person.slide_to(73)
    person.wait_for("too-late")
    person.trial(person.study, 0)
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["", "", "0"]
    assert lab.column(person, "slider_at_timeout") == ["", "73", ""]
    assert lab.column(person, "timed_out") == ["TRUE", "TRUE", "FALSE"]


@pytest.mark.parametrize(
    ("hands", "device"),
    [("mouse", DESKTOP), ("touch", PHONE), ("keyboard", ZOOMED)],
    ids=["mouse", "taps on a phone", "keys at 200% zoom"],
)
def test_0_50_and_100_take_one_gesture_and_no_scrolling(lab, start, hands, device):
    person = start("speeded", hands=hands, device=device)
    slider_places = set()
    for value, key in [(0, "Home"), (50, "ArrowRight"), (100, "End")]:
        person.reach_question()
        assert person.view.evaluate(FITS)
        slider_places.add(centre(person, ".track"))
        if hands == "keyboard":
            person.page.keyboard.press(key)
        else:
            person.slide_to(value)
        person.submit()
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["0", "50", "100"]
    assert lab.column(person, "input") == [hands] * 3
    assert len(slider_places) == 1, "The slider's place must not depend on the condition."


def test_keys_and_drags_move_the_slider_and_stop_at_its_ends(start):
    person = start("plain")
    person.reach_question()
    slider = person.view.get_by_role("slider", name=person.text("#question"))
    assert slider.get_attribute("aria-valuetext").startswith("No answer yet")
    steps = {"7": 7, "3": 73, "ArrowLeft": 72, "PageUp": 82, "9": 9, "8": 98, "ArrowUp": 99}
    for key, value in [*steps.items(), ("PageUp", 100), ("x", 100)]:
        person.page.keyboard.press(key)
        assert person.text(".readout") == slider.get_attribute("aria-valuetext") == str(value)
    x, y = centre(person, ".track")
    mouse = person.page.mouse
    mouse.move(x + 100, y)
    mouse.down()
    mouse.move(1, y + 200)
    mouse.up()
    mouse.move(x, y)
    assert person.text(".readout") == "0"


def test_a_double_click_does_not_reach_the_next_screen(start):
    # The cover over the first click fades in real time, which a slow test could outlast.
    person = start("plain", script="Element.prototype.animate = () => ({})")
    person.view.evaluate("document.querySelectorAll('.shield').forEach((old) => old.remove())")
    person.reach_question()
    person.slide_to(10)
    x, y = centre(person, ".actions button")
    person.page.mouse.click(x + 60, y)
    person.wait_for("cue")
    next_box = person.view.locator(".actions button").bounding_box()
    assert next_box["y"] < y < next_box["y"] + next_box["height"]
    person.page.mouse.click(x + 60, y)
    person.clock("runUntil", 100)
    assert person.view.locator(".cue").is_visible()


@pytest.mark.parametrize(("key", "code"), [("\r", "Enter"), (" ", "Space")], ids=["Enter", "Space"])
def test_a_second_press_does_not_skip_the_cue(start, key, code):
    person = start("plain", hz=None, hands="keyboard")
    devtools = person.page.context.new_cdp_session(person.page)
    person.reach_question()
    person.slide_to(10)
    first_press = time.time()
    person.submit()
    person.wait_for("cue")
    # It bears the time of a press 150 ms after the first, however slowly this test runs.
    press = {"key": key.replace("\r", code), "code": code, "timestamp": first_press + 0.15}
    press["windowsVirtualKeyCode"] = ord(key)
    devtools.send("Input.dispatchKeyEvent", press | {"type": "keyDown", "text": key})
    devtools.send("Input.dispatchKeyEvent", press | {"type": "keyUp"})
    for _ in range(2):
        assert person.wait_for("cue", "question") == "cue"
    person.reach_question()


def test_a_held_key_does_not_reach_the_next_screen(start):
    person = start("speeded", hands="keyboard")
    keyboard = person.page.keyboard
    person.reach_question()
    person.slide_to(10)
    keyboard.down("Enter")
    person.wait_for("cue")
    person.clock("runUntil", 1000)
    keyboard.down("Enter")
    keyboard.up("Enter")
    person.clock("runUntil", 1100)
    assert person.view.locator(".cue").is_visible()

    keyboard.down("ArrowRight")
    person.reach_question()
    keyboard.down("ArrowRight")
    assert is_untouched(person)


def test_a_drag_through_the_deadline_ends_with_its_trial(lab, start):
    person = start("loaded")
    person.reach_question()
    mouse = person.page.mouse
    mouse.move(*centre(person, ".track"))
    mouse.down()
    person.wait_for("probe")
    mouse.move(*centre(person, ".choice >> nth=0"))
    mouse.up()
    person.clock("runUntil", 100)
    person.answer_probe(False)
    person.reach_question()
    mouse.move(*centre(person, ".track"))
    assert is_untouched(person)
    person.answer(22)
    person.answer_probe(True)
    person.trial(person.study)
    person.finish(person.study)
    first = lab.rows(person)[0]
    assert (first["judgment"], first["slider_at_timeout"]) == ("", "50")
    assert first["probe_answer"] == "FALSE"
