"""Whatever the window and the wording, a timed screen can be answered without scrolling."""

import pytest

from harness.browser import PHONE
from hunchlab.experiments.loading import dump_study

SENTENCE = "A courier leaves the depot at dawn with forty parcels and an old map of the town. "
# The parts that are off the screen, or covered at their centre.
OUT_OF_VIEW = """(selectors) => selectors.filter((selector) => {
  const part = document.querySelector(selector);
  const { x, y, right, bottom } = part.getBoundingClientRect();
  const found = document.elementsFromPoint((x + right) / 2, (y + bottom) / 2)
    .find((element) => !element.matches(".shield"));
  const isOff = x < 0 || y < 0 || right > innerWidth || bottom > innerHeight + 0.5;
  return isOff || !part.contains(found);
})"""
CONTROLS = [".countdown", ".readout", ".track", "[data-mark='100']", ".actions button"]
LAST_WORDS_SHOW = """() => document.querySelector("#question").getBoundingClientRect().bottom
  <= document.querySelector(".slider").getBoundingClientRect().top + 0.5"""


def phone(width, height):
    return PHONE | {"viewport": {"width": width, "height": height}}


@pytest.fixture
def wordy(lab, start):
    """Start a study with a deadline and a question of so many characters."""

    def start_wordy(characters, device, **changes):
        question = (SENTENCE * 30)[: characters - 1] + "?"
        study = lab.study("plain").revised(
            name="-".join(["wordy", str(characters), *changes]),
            design={},
            trial={"deadline_ms": 600_000},
            conditions={"plain": {"question": question}},
            items=[{"name": "courier"}],
            text={"consent": "Join us.", "instructions": "Judge."},
            model=None,
            **changes,
        )
        path = lab.server.workspace.studies_folder / f"{study.name}.toml"
        path.write_text(dump_study(study), encoding="utf-8")
        person = start(study.name, hz=None, hands="touch", device=device)
        person.reach_question()
        return person

    return start_wordy


def touch(person, path):
    """Put a finger down, move it through the points, and lift it."""
    person.view.wait_for_function("() => !document.querySelector('.shield')")
    devtools = person.page.context.new_cdp_session(person.page)
    for index, (x, y) in enumerate(path):
        kind = "touchMove" if index else "touchStart"
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    person.wait_for("question")


@pytest.mark.parametrize(
    ("characters", "size", "scrolls"),
    [
        (200, (667, 279), False),
        (700, (360, 640), False),
        (2000, (667, 279), True),
        (2000, (320, 568), True),
        (2000, (1280, 600), True),
    ],
    ids=str,
)
def test_the_countdown_the_slider_and_submit_stay_in_view(wordy, characters, size, scrolls):
    person = wordy(characters, phone(*size))
    assert person.text(".hint") == ("Scroll to read the whole question." if scrolls else "")
    person.page.keyboard.type("12.5")
    assert person.view.evaluate(OUT_OF_VIEW, [*CONTROLS, ".hint"]) == []
    assert person.view.evaluate(LAST_WORDS_SHOW) != scrolls
    person.view.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert person.view.evaluate(OUT_OF_VIEW, CONTROLS) == []
    assert person.view.evaluate(LAST_WORDS_SHOW)


def test_long_end_labels_leave_the_controls_in_view(wordy):
    person = wordy(200, phone(667, 279), scale={"low_label": SENTENCE * 8})
    person.page.keyboard.type("12")
    assert person.view.evaluate(OUT_OF_VIEW, CONTROLS) == []


def test_a_whole_trial_fits_a_phone_on_its_side(start):
    person = start("loaded", hands="touch", device=phone(667, 279))
    person.press("Next")
    person.wait_for("digits")
    assert person.view.evaluate(OUT_OF_VIEW, [".digit"]) == []
    person.wait_for("question")
    person.slide_to(30)
    assert person.view.evaluate(OUT_OF_VIEW, [*CONTROLS, "#question"]) == []
    person.submit()
    person.wait_for("probe")
    assert person.view.evaluate(OUT_OF_VIEW, ["h1", "#probe", ".choice"]) == []


@pytest.mark.parametrize("below_track", [-25, 4, 40], ids=["above", "on the line", "on a number"])
def test_a_swipe_up_scrolls_and_only_a_tap_or_a_drag_answers(wordy, below_track):
    person = wordy(2000, phone(360, 640))
    person.slide_to(20)
    track = person.view.locator(".track").bounding_box()
    x, y = track["x"] + track["width"] / 2, track["y"] + below_track
    touch(person, [(x + n, y - 8 * n) for n in range(12)])
    assert person.text(".readout") == "20"
    person.view.wait_for_function("() => scrollY > 0")

    person.view.evaluate("scrollTo(0, 0)")
    touch(person, [(x + n * track["width"] / 40, y + n / 2) for n in range(11)])
    assert person.text(".readout") == "75"
