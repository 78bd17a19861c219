from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hunchlab import load_study
from hunchlab.experiments.assignment import assign
from hunchlab.experiments.study import DigitLoad, Study
from hunchlab.experiments.timeline import draw_digits, make_timeline


@st.composite
def studies(draw):
    n_conditions, each = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    assignment = draw(st.sampled_from(["within", "between"]))
    n_items = each * (n_conditions if assignment == "within" else 1) + draw(st.integers(0, 5))
    return Study(
        name="drawn",
        title="Drawn",
        text={"consent": "Agree?", "instructions": "Judge."},
        design={"assignment": assignment, "trials_per_condition": each},
        conditions={f"c{n}": {"question": f"{n}: {{name}}?"} for n in range(n_conditions)},
        cue_sets={f"set{n}": {} for n in range(draw(st.integers(0, 3)))},
        items=[{"name": f"item{n}"} for n in range(n_items)],
    )


@given(studies(), st.integers(0, 10**6))
def test_cells_stay_level_after_every_arrival(study, seed):
    cells = Counter(dict.fromkeys(study.questions, 0))
    one_arm = len(study.cue_sets) < 2 and study.design.assignment == "within"
    for slot in range(60):
        questions = assign(study, slot, seed=seed)
        assert len({q.item for q in questions}) == study.timeline.n_trials
        assert len({q.cue_set for q in questions}) == 1
        assert set(Counter(q.condition for q in questions).values()) == {study.trials_per_condition}
        cells.update(questions)
        assert max(cells.values()) - min(cells.values()) <= (1 if one_arm else 2)


def test_items_are_grouped_afresh_in_each_block():
    study = load_study("exp1")
    deals = {frozenset(assign(study, slot, seed=1)) for slot in range(100)}
    assert len(deals) > 95


def test_no_condition_favours_a_place_in_the_order():
    study, rng = load_study("exp1"), Random(1)
    firsts = Counter(
        make_timeline(study, slot, seed=1, rng=rng)[1].question.condition for slot in range(900)
    )
    # Each count is binomial(900, 1/3), with a standard deviation of 14.
    assert all(abs(firsts[condition] - 300) < 4 * 14 for condition in study.conditions)


@pytest.mark.parametrize("name", ["exp1", "exp2", "exp3", "exp4"])
def test_practice_comes_first_on_an_item_of_its_own(name):
    study = load_study(name)
    timeline = make_timeline(study, 0, seed=0, rng=Random(0))
    assert [trial.trial for trial in timeline] == list(range(study.timeline.n_trials + 1))
    assert timeline[0].question.cue not in {question.cue for question in study.questions}
    assert {len(trial.digits) for trial in timeline} == {3 if name == "exp4" else 0}


@pytest.mark.parametrize("length", [1, 3, 9, 10, 25])
def test_probe_is_among_the_digits_half_the_time_at_any_length(length):
    rng = Random(length)
    draws = [draw_digits(DigitLoad(length=length), rng) for _ in range(1600)]
    assert {(len(digits), len(set(digits))) for digits, _ in draws} == {(length, min(length, 9))}
    assert all(digits[i] != digits[i - 1] for digits, _ in draws for i in range(1, length))
    assert abs(sum(probe in digits for digits, probe in draws) - 800) < 4 * 20
