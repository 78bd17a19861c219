"""Reloads, the Back button and second tabs give no fresh time and lose no answer."""

import pytest

from harness.browser import BLOCK_STORAGE, Participant


def reload(person):
    person.page.reload()


def back_and_forward(person):
    # Leaving for another origin would clear the window name that carries the fake calendar.
    person.page.goto(person.page.url.split("/s/")[0])
    person.page.go_back()


def second_tab(person):
    other = Participant(person.page.context.new_page())
    calendar = person.page.evaluate("Date.now()")
    other.page.add_init_script(f"clock.moveCalendar({calendar} - Date.now())")
    other.page.goto(person.page.url)
    return other


interruptions = pytest.mark.parametrize(
    ("interrupt", "script"),
    [(reload, None), (back_and_forward, None), (reload, BLOCK_STORAGE)],
    ids=["reload", "back", "reload without storage"],
)


@interruptions
def test_each_step_of_a_trial_continues_where_it_stopped(lab, start, interrupt, script):
    person = start("loaded", script=script)
    person.trial(person.study, 11)

    person.wait_for("cue")
    cue = person.text(".cue")
    interrupt(person)
    person.wait_for("cue")
    assert (person.text(".cue"), person.text("#place")) == (cue, "Round 2 of 3")

    person.press("Next")
    person.wait_for("digits")
    interrupt(person)
    person.wait_for("question")
    assert person.digits_seen() == []

    question = person.text("#question")
    person.clock("runUntil", 12_000)
    person.slide_to(64)
    interrupt(person)
    person.wait_for("question")
    assert (person.text("#question"), person.text(".countdown")) == (question, "8 s left")
    assert person.text(".readout") == "64"
    person.answer(22, rt_ms=1000)

    person.wait_for("probe")
    interrupt(person)
    person.answer_probe(True)
    person.trial(person.study, 33)
    person.finish(person.study)

    assert lab.column(person, "judgment") == ["11", "22", "33"]
    assert lab.column(person, "flags") == ["", "reloaded", ""]
    assert float(lab.column(person, "rt_ms")[1]) == pytest.approx(13_000, abs=50)


@pytest.mark.parametrize("interrupt", [reload, back_and_forward])
def test_each_screen_around_the_trials_returns(lab, enter, interrupt):
    person = enter("exp2")

    def returns_to(screen):
        person.wait_for(screen)
        interrupt(person)
        person.wait_for(screen)

    returns_to("consent")
    person.consent()
    returns_to("instructions")
    person.press("Continue")
    person.take_check(person.study, right=False)
    returns_to("check")
    assert "1 attempt left" in person.text()
    person.take_check(person.study)
    returns_to("practice")
    person.press("Start the practice")
    person.trial(person.study)
    returns_to("ready")
    person.press("Start")
    for _ in range(3):
        person.trial(person.study)
    person.wait_for("survey")
    person.view.fill("[name=comments]", "Half a thought")
    returns_to("survey")
    person.finish(person.study)
    receipt = person.text()
    returns_to("debrief")
    assert person.text() == receipt
    assert lab.rows(person, "participants.csv")[0]["comments"] == "Half a thought"
    assert lab.column(person, "flags") == ["", "", ""]


@pytest.mark.parametrize(
    ("away_ms", "flags"), [(6000, "reloaded"), (-60_000, "reloaded clock_changed")]
)
def test_a_question_is_over_after_a_long_absence_or_a_clock_set_back(lab, start, away_ms, flags):
    person = start("speeded")
    person.reach_question()
    person.clock("moveCalendar", away_ms)
    reload(person)
    person.trial(person.study, 22)
    person.trial(person.study, 33)
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["", "22", "33"]
    assert lab.column(person, "flags") == [flags, "", ""]


def test_a_second_tab_takes_over_and_the_first_is_told_why(lab, start):
    first = start("plain")
    first.trial(first.study, 11)
    first.reach_question()
    first.clock("runUntil", 5000)
    second = second_tab(first)
    second.wait_for("question")
    assert second.text(".countdown") == "15 s left"
    first.page.get_by_text("another tab or browser").wait_for()
    # The first tab's deadline must not pass and be stored ahead of the real answer.
    first.clock("runUntil", 30_000)
    second.answer(22)
    second.wait_for("cue")

    first.press("Continue here instead")
    second.page.get_by_text("another tab or browser").wait_for()
    first.trial(first.study, 33)
    first.finish(first.study)
    assert lab.column(first, "judgment") == ["11", "22", "33"]
    assert first.earnings()["Bonus"] == 30


def test_two_browsers_make_one_participant_with_one_bonus(lab, start, enter):
    first = start("plain")
    second = enter("plain", first.recruiter_id)
    second.wait_for("instructions")
    second.press("Continue")
    second.wait_for("ready")
    second.press("Start")
    first.trial(first.study, 11)
    first.page.get_by_text("another tab or browser").wait_for()
    for judgment in (99, 22, 33):
        second.trial(second.study, judgment)
    second.finish(second.study)
    assert lab.column(first, "judgment") == ["11", "22", "33"]
    assert [row["bonus_cents"] for row in lab.rows(first, "participants.csv")] == ["30"]


def test_another_browser_gives_no_second_look_at_the_digits(lab, start, enter):
    first = start("loaded")
    first.press("Next")
    first.wait_for("digits")
    with first.page.expect_response("**/api/save"):
        first.clock("setHidden", True)
    second = enter("loaded", first.recruiter_id)
    second.wait_for("skipped")
    second.press("Continue")
    second.trial(second.study, 22)
    second.trial(second.study, 33)
    second.finish(second.study)
    assert lab.column(first, "judgment") == ["", "22", "33"]
    assert lab.column(first, "flags") == ["reloaded", "", ""]
    [skipped, *_] = lab.rows(first)
    assert (skipped["timed_out"].lower(), skipped["probe_correct"]) == ("false", "")


def test_a_judgment_outlasts_leaving_at_its_probe_for_another_browser(lab, start, enter):
    first = start("loaded")
    first.reach_question()
    with first.page.expect_response("**/api/save"):
        first.answer(11)
        first.wait_for("probe")
        first.clock("setHidden", True)
    second = enter("loaded", first.recruiter_id)
    second.trial(second.study, 22)
    second.trial(second.study, 33)
    second.finish(second.study)
    assert lab.column(first, "judgment") == ["11", "22", "33"]
    assert [cell.lower() for cell in lab.column(first, "timed_out")] == ["false"] * 3
    assert [cell.lower() for cell in lab.column(first, "probe_correct")] == ["", "true", "true"]
    assert second.earnings()["Bonus"] == 50
