"""Whole runs, from the entry link to the export."""

import time

import pytest

from harness.browser import DESKTOP, PHONE

JUDGMENTS = [0, None, 100, 50, 73, 1, 99, 26, 49]
RTS_MS = [250, None, 4750, 1234.5, 2500, 4751, 800, 3000, 5000]
# Ten cents in time, and 10 * (1 - rt / 5000) rounded half up.
SPEEDED_CENTS = [20, 0, 11, 18, 15, 10, 18, 14, 10]
WRONG_PROBE = 3


def number(cell):
    return float(cell) if cell else None


@pytest.mark.parametrize(
    ("name", "hands", "device", "base_cents", "bonuses"),
    [
        ("exp1", "mouse", DESKTOP, 100, [10, 0, 10, 10, 10, 10, 10, 10, 10]),
        ("exp2", "keyboard", DESKTOP, 50, [10, 0, 10]),
        ("exp3", "touch", PHONE, 50, SPEEDED_CENTS),
        ("exp4", "mouse", DESKTOP, 50, [20, 10, 20, 10, 20, 20, 20, 20, 20]),
    ],
)
def test_export_equals_what_was_done_and_shown(
    lab, start, name, hands, device, base_cents, bonuses
):
    person = start(name, hands=hands, device=device)
    study = person.study
    answers = [
        person.trial(study, JUDGMENTS[n], rt_ms=RTS_MS[n], probe_right=n != WRONG_PROBE)
        for n in range(len(bonuses))
    ]
    person.finish(study, age=34, gender="woman", comments='Fine, "thanks"\n🙂')

    rows = lab.rows(person)
    assert [number(row["judgment"]) for row in rows] == JUDGMENTS[: len(rows)]
    assert [number(row["rt_ms"]) for row in rows] == RTS_MS[: len(rows)]
    assert [int(row["bonus_cents"]) for row in rows] == bonuses
    assert [row["trial"] for row in rows if row["timed_out"] == "TRUE"] == ["2"]
    assert {row["input"] for row in rows} == {hands, ""}
    assert {row["flags"] for row in rows} == {""}
    worded = {
        (cell.item, cell.levels["condition"]): tuple(filter(None, cell.texts))
        for cell in study.timeline.cells
    }
    for row, answer in zip(rows, answers, strict=True):
        assert worded[row["item"], row["condition"]] == (answer.cue, answer.question)
        assert [int(digit) for digit in row["digits"].split()] == answer.digits
        assert number(row["probe"]) == answer.probe
    wrong_probes = [row["trial"] for row in rows if row["probe_correct"] == "FALSE"]
    assert wrong_probes == (["4"] if name == "exp4" else [])

    bonus = sum(bonuses)
    assert person.earnings() == {
        "Base pay": base_cents,
        "Bonus": bonus,
        "Total": base_cents + bonus,
    }
    [record] = lab.rows(person, "participants.csv")
    assert (record["status"], record["bonus_cents"]) == ("finished", str(bonus))
    assert (record["age"], record["gender"]) == ("34", "woman")
    assert record["comments"] == 'Fine, "thanks"\n🙂'
    assert len(person.code()) == 8


def test_real_clock_times_lie_within_what_the_test_measured(lab, start):
    person = start("plain", hz=None, hands="keyboard")
    limits_ms = []
    for pause_s in (0.1, 0.6, 0.3):
        person.wait_for("cue")
        before_shown = time.monotonic()
        person.reach_question()
        after_shown = time.monotonic()
        time.sleep(pause_s)
        before_answer = time.monotonic()
        person.answer(40)
        least, most = before_answer - after_shown, time.monotonic() - before_shown
        limits_ms.append((1000 * least, 1000 * most))
    person.finish(person.study)
    for rt_ms, (least, most) in zip(lab.column(person, "rt_ms"), limits_ms, strict=True):
        assert least <= float(rt_ms) <= most


def test_a_study_without_cue_deadline_check_or_practice_runs_in_its_own_words(lab, start):
    person = start("weather")
    assert person.text("#title") == "Rain <b>or</b> shine"
    assert person.reach_question() == "Ready?"
    assert len(person.digits_seen()) == 12
    first = person.text("#question")
    assert person.text(".ends").splitlines() == ["Never", "Always & ever"]
    assert person.view.get_by_role("timer").count() == 0
    person.answer(7, rt_ms=90_000)
    person.answer_probe(True)
    second = person.trial(person.study, 8).question
    person.finish(person.study)
    assert {first, second} == {"Will it rain in <img src=x>?", "Will it rain in Zürich</script>?"}
    assert person.text(".earnings").split("\n")[1::2] == [
        "CHF 1,000.00",
        "CHF 0.10",
        "CHF 1,000.10",
    ]
    assert lab.column(person, "rt_ms") == ["90000.0", "1500.0"]
