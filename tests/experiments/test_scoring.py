from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab import load_study
from hunchlab.experiments.assignment import draw_trials
from hunchlab.experiments.scoring import Answer, max_bonus_cents, score
from hunchlab.experiments.wording import format_money

SPEEDED = load_study("exp3").outcome
LOADED = load_study("exp4")


def assigned(study):
    """The questions of a trial by name, and one participant's trials."""
    [block] = study.timeline.analysed
    trials = draw_trials(study.timeline, block, 0, seed=0, rng=Random(0))
    return {question.name: question for question in block.questions}, trials


def is_present(trial):
    return trial.shown["probe"] in trial.shown["digits"]


def cents(question, value, rt_ms, shown=None):
    return score(question, Answer(value=value, rt_ms=rt_ms), shown or {}).get("cents", 0)


@pytest.mark.parametrize(
    ("name", "most"), [("exp1", "$0.90"), ("exp2", "$0.30"), ("exp3", "$1.80"), ("exp4", "$1.80")]
)
def test_a_perfect_run_earns_the_most_that_the_consent_page_promises(name, most):
    study = load_study(name)
    questions, trials = assigned(study)
    earned = sum(cents(questions["judgment"], 50, 0) for _ in trials)
    if "probe" in questions:
        earned += sum(cents(questions["probe"], is_present(t), 0, t.shown) for t in trials)
    assert earned == max_bonus_cents(study.timeline)
    assert format_money(earned, "USD") == most
    assert f"up to {most}" in study.pages.consent


@pytest.mark.parametrize(
    ("rt_ms", "due"),
    [
        (0, 20), (250, 20), (250.1, 19), (2250, 16), (2250.1, 15), (4250, 12), (4750, 11),
        (4750.1, 10), (4990, 10), (5000, 10), (5000.1, 0), (5010, 0),
    ],
)  # fmt: skip
def test_speed_bonus_rounds_half_up_and_ends_at_the_deadline(rt_ms, due):
    in_time, late = {"value": 0, "rt_ms": rt_ms, "cents": due}, {"timed_out": True, "at_timeout": 0}
    assert score(SPEEDED, Answer(value=0, rt_ms=rt_ms), {}) == (in_time if due else late)


@given(st.floats(0, 5000) | st.integers(0, 20).map(lambda step: 250 * step))
def test_speed_bonus_equals_its_formula_in_exact_arithmetic(rt_ms):
    due = 10 + int(10 * (1 - Fraction(str(rt_ms)) / 5000) + Fraction(1, 2))
    assert cents(SPEEDED, 1, rt_ms) == due


@pytest.mark.parametrize(
    ("rt_ms", "right", "due"),
    [(20_000, True, 20), (20_000, False, 10), (20_001, True, 10), (None, False, 0)],
)
def test_probe_pays_apart_from_the_deadline(rt_ms, right, due):
    questions, trials = assigned(LOADED)
    for trial in trials:
        answer = Answer(value=is_present(trial) == right, rt_ms=900)
        probed = score(questions["probe"], answer, trial.shown)
        assert probed["correct"] == right
        assert probed.get("cents", 0) + cents(questions["judgment"], 40, rt_ms) == due


def test_a_trial_cut_short_is_missing_and_earns_nothing():
    questions, trials = assigned(LOADED)
    assert [score(each, Answer(), trials[0].shown) for each in questions.values()] == [{}] * 4


def test_without_a_deadline_no_answer_is_late():
    text = {"consent": "Agree?", "instructions": "Judge."}
    relaxed = load_study("exp1").revised(trial={}, text=text).outcome
    stored = score(relaxed, Answer(value=7, rt_ms=10**7), {})
    assert stored == {"value": 7, "rt_ms": 10**7, "cents": 10}


@given(st.floats(0, 9000), st.floats(0, 9000))
def test_waiting_never_raises_the_bonus(rt_ms, wait_ms):
    assert 20 >= cents(SPEEDED, 1, rt_ms) >= cents(SPEEDED, 1, rt_ms + wait_ms) >= 0


def test_a_negative_time_is_no_answer():
    with pytest.raises(ValueError, match="rt_ms"):
        Answer(value=1, rt_ms=-1000)
