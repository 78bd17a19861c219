from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab import load_study
from hunchlab.experiments.scoring import Score, max_bonus_cents, score
from hunchlab.experiments.timeline import make_timeline
from hunchlab.experiments.wording import format_money


def dealt(name):
    study = load_study(name)
    return study, make_timeline(study, 0, seed=0, rng=Random(0))


@pytest.mark.parametrize(
    ("name", "most"), [("exp1", "$0.90"), ("exp2", "$0.30"), ("exp3", "$1.80"), ("exp4", "$1.80")]
)
def test_a_perfect_run_earns_the_most_that_the_consent_page_promises(name, most):
    study, timeline = dealt(name)
    earned = sum(
        score(study, t, judgment=50, rt_ms=0, probe_answer=t.probe in t.digits).bonus_cents
        for t in timeline
    )
    assert earned == max_bonus_cents(study.timeline)
    assert format_money(earned, "USD") == most
    assert f"up to {most}" in study.pages.consent


@pytest.mark.parametrize(
    ("rt_ms", "cents"),
    [
        (0, 20), (250, 20), (250.1, 19), (2250, 16), (2250.1, 15), (4250, 12), (4750, 11),
        (4750.1, 10), (4990, 10), (5000, 10), (5000.1, 0), (5010, 0),
    ],
)  # fmt: skip
def test_speed_bonus_rounds_half_up_and_ends_at_the_deadline(rt_ms, cents):
    study, timeline = dealt("exp3")
    outcome = score(study, timeline[1], judgment=0, rt_ms=rt_ms)
    assert outcome == Score(0 if cents else None, not cents, None, cents)


@pytest.mark.parametrize(
    ("rt_ms", "right", "cents"),
    [(20_000, True, 20), (20_000, False, 10), (20_001, True, 10), (None, False, 0)],
)
def test_probe_pays_apart_from_the_deadline(rt_ms, right, cents):
    study, timeline = dealt("exp4")
    for trial in timeline[1:]:
        answer = (trial.probe in trial.digits) == right
        outcome = score(study, trial, judgment=40, rt_ms=rt_ms, probe_answer=answer)
        assert (outcome.bonus_cents, outcome.probe_correct) == (cents, right)


def test_a_trial_cut_short_is_missing_and_earns_nothing():
    study, timeline = dealt("exp4")
    assert score(study, timeline[1], judgment=None, rt_ms=None) == Score(None, False, None, 0)


def test_without_a_deadline_no_answer_is_late():
    study, timeline = dealt("exp1")
    relaxed = study.revised(trial={}, text={"consent": "Agree?", "instructions": "Judge."})
    assert score(relaxed, timeline[1], judgment=7, rt_ms=10**7) == Score(7, False, None, 10)


@given(st.floats(-1000, 9000), st.floats(0, 9000))
def test_waiting_never_raises_the_bonus(rt_ms, wait_ms):
    study, timeline = dealt("exp3")
    sooner, later = (
        score(study, timeline[1], judgment=1, rt_ms=rt).bonus_cents
        for rt in (rt_ms, rt_ms + wait_ms)
    )
    assert 20 >= sooner >= later >= 0
