"""Deadlines, digits and flags, on the real clock and on one that the test controls."""

import pytest

from harness.browser import DESKTOP, PHONE

# The browser's own record of when text was painted, and of when an answer's key went down.
WITNESS = """
window.witness = { paints: [], keys: [] };
new PerformanceObserver((list) => {
  for (const { renderTime } of list.getEntries()) witness.paints.push(renderTime);
}).observe({ type: "element" });
addEventListener("keydown", ({ key, target, timeStamp }) => {
  if (key === "y" || (key === "Enter" && target.type === "range")) witness.keys.push(timeStamp);
}, true);
"""
# An observer whose turn never comes, as on a busy page.
PUT_OFF = """
window.PerformanceObserver = class extends PerformanceObserver {
  #entries = [];
  constructor() { super((list) => this.#entries.push(...list.getEntries())); }
  takeRecords() { return [...this.#entries.splice(0), ...super.takeRecords()]; }
};
"""
# Each screen that was drawn under a veil, and whether that covered all of it.
NOTE_VEILS = """
window.veiled = {};
new MutationObserver(() => {
  const [veil, screen] = [".veil", ".screen"].map((name) => document.querySelector(name));
  const box = (element) => JSON.stringify(element.getBoundingClientRect());
  if (veil) veiled[screen.dataset.screen] = box(veil) === box(screen);
}).observe(document, { childList: true, subtree: true });
"""


def finish_after(person, done):
    for _ in range(person.study.timeline.n_trials - done):
        person.trial(person.study)
    person.finish(person.study)


def test_the_deadline_itself_is_in_time_and_the_next_trial_gets_all_of_its_own(lab, start):
    person = start("exp3", hands="keyboard")
    for rt_ms in (4990, 5000, 5010, 4999):
        person.reach_question()
        assert person.text(".countdown") == "5 s left"
        person.answer(60, rt_ms)
        # An impatient second press must not count again, or skip the next cue.
        person.submit()
    finish_after(person, 4)
    rows = lab.rows(person)[:4]
    assert [row["rt_ms"] for row in rows] == ["4990.0", "5000.0", "", "4999.0"]
    assert [row["bonus_cents"] for row in rows] == ["10", "10", "0", "10"]
    assert (rows[2]["judgment"], rows[2]["slider_at_timeout"]) == ("", "60")


@pytest.mark.parametrize("hz", [30, 60, 59.94, 144])
def test_each_digit_lasts_its_time_to_within_a_frame(lab, start, hz):
    person = start("loaded", hz=hz)
    person.reach_question()
    shown_ms = [duration for _, duration in person.digits_seen()]
    assert shown_ms == pytest.approx([1000] * 3, abs=500 / hz)
    person.wait_for("probe")
    person.answer_probe(True)
    finish_after(person, 1)
    row = lab.rows(person)[0]
    assert [float(ms) for ms in row["digit_ms"].split()] == pytest.approx(shown_ms, abs=0.06)
    assert float(row["frame_ms"]) == pytest.approx(1000 / hz, abs=0.06)
    assert 20_000 < float(row["question_ms"]) <= 20_000.1 + 3000 / hz


def test_elapsed_time_decides_in_a_hidden_tab_and_nothing_runs_unseen(lab, start):
    person = start("loaded")
    person.press("Next")
    person.wait_for("digits")
    person.clock("setHidden", True)
    person.clock("runUntil", 60_000)
    person.clock("setHidden", False)
    person.wait_for("question")
    assert len(person.digits_seen()) == 3
    assert person.text(".countdown") == "20 s left"
    person.answer(11, rt_ms=700)
    person.answer_probe(True)

    person.reach_question()
    person.clock("setHidden", True)
    person.clock("runUntil", 600_000)
    person.clock("setHidden", False)
    person.clock("runUntil", 600_100)
    assert "Time ran out" in person.text()
    person.answer_probe(True)
    finish_after(person, 2)
    assert lab.column(person, "rt_ms") == ["700.0", "", "1500.0"]
    assert lab.column(person, "flags") == ["hidden", "hidden", ""]
    assert float(lab.column(person, "digit_ms")[0].split()[0]) > 59_000


def test_elapsed_time_decides_through_a_stall_or_a_change_of_clock(lab, start):
    person = start("speeded")
    person.reach_question()
    person.clock("stall", 4000)
    person.answer(11)
    # The page only gets to this answer long after the deadline.
    person.clock("stall", 4000)

    person.reach_question()
    person.clock("stall", 6000)
    person.answer(22)

    person.reach_question()
    person.clock("moveCalendar", -3_600_000)
    person.answer(33, rt_ms=2000)
    person.finish(person.study)
    assert lab.column(person, "rt_ms") == ["4000.0", "", "2000.0"]
    assert lab.column(person, "flags") == ["stalled", "stalled", "clock_changed"]


def test_an_answer_that_queues_behind_a_busy_page_keeps_its_own_time(lab, start):
    """On the real clock: the page is busy for a second between the key and its handler."""
    person = start("plain", hz=None, hands="keyboard")
    person.reach_question()
    person.slide_to(11)
    person.view.evaluate("""addEventListener("keydown", () => {
      const end = performance.now() + 1000;
      while (performance.now() < end);
    }, { capture: true, once: true })""")
    person.submit()
    finish_after(person, 1)
    row = lab.rows(person)[0]
    assert float(row["question_ms"]) - float(row["rt_ms"]) >= 950
    assert row["flags"] == "stalled"


def test_response_times_start_when_the_browser_says_that_the_text_was_painted(lab, start):
    person = start("loaded", hz=None, hands="keyboard", script=WITNESS)
    assert person.view.evaluate("crossOriginIsolated"), "Or paint times are rounded to 4 ms."
    painted = "(count) => witness.paints.length === count"
    clock_is_stored = r'() => /"askedAt":\d/.test(Object.values(localStorage))'
    for done in range(3):
        person.reach_question()
        person.view.wait_for_function(painted, arg=2 * done + 1)
        person.view.wait_for_function(clock_is_stored)
        person.answer(40)
        person.wait_for("probe")
        person.view.wait_for_function(painted, arg=2 * done + 2)
        person.answer_probe(True)
    witness = person.view.evaluate("witness")
    person.finish(person.study)
    # The questionnaire may have been painted too.
    true_ms = [key - ms for key, ms in zip(witness["keys"], witness["paints"][:6], strict=True)]
    stored_ms = [float(row[name]) for row in lab.rows(person) for name in ("rt_ms", "probe_rt_ms")]
    assert stored_ms == pytest.approx(true_ms, abs=0.06)


def test_a_paint_time_counts_even_if_the_page_is_too_busy_to_be_told_of_it(lab, start):
    person = start("plain", hz=None, hands="keyboard", script=WITNESS + PUT_OFF)
    person.reach_question()
    person.view.wait_for_function("() => witness.paints.length === 1")
    person.answer(40)
    witness = person.view.evaluate("witness")
    finish_after(person, 1)
    row = lab.rows(person)[0]
    assert row["onset_method"] == "paint"
    assert float(row["rt_ms"]) == pytest.approx(witness["keys"][0] - witness["paints"][0], abs=0.06)


@pytest.mark.parametrize(
    ("hz", "veiled"), [(60, {"digits": True, "probe": True}), (None, {"digits": True})]
)
def test_a_screen_that_frames_time_is_drawn_ahead_unless_it_ends_a_timed_one(start, hz, veiled):
    """The fake clock stands for a browser without Element Timing."""
    person = start("loaded", hz=hz, hands="keyboard", script=NOTE_VEILS)
    person.trial(person.study)
    assert person.view.evaluate("veiled") == veiled


@pytest.mark.parametrize("hands", ["keyboard", "mouse", "touch"])
def test_a_question_takes_no_answer_before_it_is_seen(lab, start, hands):
    person = start("exp1", hands=hands, device=PHONE if hands == "touch" else DESKTOP)
    person.wait_for("cue")
    person.press("Next")
    while not person.view.locator(".veil").count():
        person.clock("tick")
    person.answer(80)
    person.wait_for("question")
    person.submit()
    person.answer(20, 1500)
    finish_after(person, 1)
    row = lab.rows(person)[0]
    assert (row["judgment"], row["rt_ms"]) == ("20", "1500.0")


def test_a_real_deadline_ends_the_question_and_not_before_its_time(lab, start):
    person = start("speeded", hz=None, hands="keyboard")
    person.trial(person.study, None)
    finish_after(person, 1)
    missed = lab.rows(person)[0]
    assert (missed["timed_out"], missed["judgment"]) == ("TRUE", "")
    assert float(missed["question_ms"]) >= 5000


def test_translation_is_declined_and_altered_text_is_flagged(lab, start):
    person = start("plain")
    assert person.view.evaluate("document.querySelector('.cue').translate") is False
    assert person.view.locator("meta[name=google][content=notranslate]").count() == 1
    translate = "(element) => { element.innerHTML = '<font>una almohada</font>'; }"
    person.view.locator(".cue").evaluate(translate)
    person.trial(person.study)
    person.reach_question()
    person.view.locator("#question").evaluate(translate)
    person.answer(22)
    finish_after(person, 2)
    assert lab.column(person, "flags") == ["altered_text", "altered_text", ""]
