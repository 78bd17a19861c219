from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hunchlab import load_study
from hunchlab.experiments.assignment import assign, draw_shown, draw_trials
from hunchlab.experiments.study import Study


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


@st.composite
def factorial_studies(draw):
    sizes = st.lists(st.integers(1, 3), max_size=2)
    factors = {
        f"{kind}{index}": {"assignment": kind, "levels": {f"l{n}": {} for n in range(size)}}
        for kind in ("between", "within")
        for index, size in enumerate(draw(sizes))
    }
    n_items = draw(st.integers(1, 12))
    block = {
        "name": "main",
        "items": [{"name": f"item{n}"} for n in range(n_items)],
        "factors": [name for name in factors if name.startswith("within")],
        "trials": draw(st.integers(1, n_items)),
        "questions": [{"name": "judgment", "type": "slider", "text": "{name}?"}],
    }
    text = {"consent": "Agree?", "instructions": "Judge."}
    return Study(name="drawn", title="Drawn", text=text, factors=factors, blocks=[block])


def spread(counts):
    return max(counts) - min(counts)


@settings(max_examples=150)
@given(studies() | factorial_studies(), st.integers(0, 10**6))
def test_cells_stay_balanced_after_every_arrival(study, seed):
    timeline = study.timeline
    [block] = timeline.analysed
    groups = {
        tuple(group.values()): Counter(
            {cell: 0 for row in timeline.grid(block, group) for cell in row}
        )
        for group in timeline.groups
    }
    within = [tuple(levels.values()) for levels in timeline.combinations(block.factors)]
    people = Counter(dict.fromkeys(groups, 0))
    for slot in range(25 * len(groups)):
        cells = assign(timeline, block, slot, seed=seed)
        assert len({cell.fields["name"] for cell in cells}) == len(cells) == timeline.n_trials
        [group] = {tuple(cell.levels[name] for name in timeline.between) for cell in cells}
        met = Counter(tuple(cell.levels[name] for name in block.factors) for cell in cells)
        assert spread([met[levels] for levels in within]) == (len(cells) % len(within) > 0)
        people[group] += 1
        groups[group].update(cells)
        assert spread(people.values()) <= 1
        assert spread(groups[group].values()) <= 1
        assert spread([n for counts in groups.values() for n in counts.values()]) <= 2


def test_items_are_grouped_afresh_in_each_latin_block():
    timeline = load_study("exp1").timeline
    main = timeline.blocks["main"]
    assert len({frozenset(assign(timeline, main, slot, seed=1)) for slot in range(100)}) > 95


def test_no_condition_favours_a_place_in_the_order():
    study, rng = load_study("exp1"), Random(1)
    main = study.timeline.blocks["main"]
    firsts = Counter(
        draw_trials(study.timeline, main, slot, seed=1, rng=rng)[0].levels["condition"]
        for slot in range(900)
    )
    # Each count is binomial(900, 1/3), with a standard deviation of 14.
    assert all(abs(firsts[condition] - 300) < 4 * 14 for condition in study.conditions)


@pytest.mark.parametrize("name", ["exp1", "exp2", "exp3", "exp4"])
def test_practice_comes_first_on_an_item_of_its_own(name):
    timeline = load_study(name).timeline
    assert list(timeline.blocks) == ["practice", "main", "questionnaire"]
    practice, main = (
        draw_trials(timeline, timeline.blocks[block], 0, seed=0, rng=Random(0))
        for block in ("practice", "main")
    )
    assert (len(practice), len(main)) == (1, timeline.n_trials)
    assert timeline.cell(practice[0]).texts[0] not in {cell.texts[0] for cell in timeline.cells}
    lengths = {len(trial.shown.get("digits", ())) for trial in practice + main}
    assert lengths == {3 if name == "exp4" else 0}


@pytest.mark.parametrize("length", [1, 3, 9, 10, 25])
def test_probe_is_among_the_digits_half_the_time_at_any_length(length):
    rng = Random(length)
    block = load_study("exp4").revised(digit_load={"length": length}).timeline.blocks["main"]
    draws = [tuple(draw_shown(block, rng).values()) for _ in range(1600)]
    assert {(len(digits), len(set(digits))) for digits, _ in draws} == {(length, min(length, 9))}
    assert all(digits[i] != digits[i - 1] for digits, _ in draws for i in range(1, length))
    assert abs(sum(probe in digits for digits, probe in draws) - 800) < 4 * 20
