"""Any design gives each person what its file says, in balanced cells."""

from collections import Counter
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hunchlab
from hunchlab.experiments.assignment import draw_trials, route_of
from tests.support.random_designs import (
    as_study,
    blocks_for,
    check_balance,
    check_person,
    count_groups,
    count_orders,
    designs,
)


def rows_of(study, slot, seed):
    timeline, rng = study.timeline, Random(slot)
    trials = [
        trial
        for block in route_of(timeline, slot, seed=seed).blocks
        if block.is_analysed
        for trial in draw_trials(timeline, block, slot, seed=seed, rng=rng)
    ]
    for trial in trials:
        words = [f"w{factor[1:]}{level[1:]}" for factor, level in sorted(trial.levels.items())]
        assert timeline.cell(trial).texts == (" ".join([trial.item, *words]),)
    return [{"trial": n, **t._asdict(), **t.levels} for n, t in enumerate(trials, start=1)]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(designs(), st.integers(1, 40), st.integers(0, 99))
def test_each_person_gets_what_the_file_says_and_cells_are_balanced(design, n_people, seed):
    study = as_study(design)
    people = [rows_of(study, slot, seed) for slot in range(n_people)]
    for rows in people:
        check_person(design, rows)
    check_balance(design, people)
    assert max(map(len, people)) <= study.timeline.n_trials


@settings(max_examples=60, derandomize=True, deadline=None)
@given(designs(), st.integers(0, 99))
def test_every_group_meets_each_order_of_the_blocks_equally_often(design, seed):
    timeline, n_orders = as_study(design).timeline, count_orders(design)
    routes = [route_of(timeline, s, seed=seed) for s in range(2 * n_orders * count_groups(design))]
    for group in timeline.groups:
        due = blocks_for(design, group)
        own = [[block.name for block in route.blocks] for route in routes if route.levels == group]
        assert [sorted(names) for names in own] == [sorted(b["name"] for b in due)] * 2 * n_orders
        swapping = [block["name"] for block in due if "swap" in block]
        for one, other in pairwise(swapping):
            assert sum(names.index(one) < names.index(other) for names in own) == n_orders


@settings(max_examples=20, derandomize=True, deadline=None)
@given(designs(), st.integers(1, 20))
def test_simulated_people_get_the_same_design(design, n_people):
    trials = hunchlab.simulate(as_study(design), n_people)
    people = [rows.to_dict("records") for _, rows in trials.groupby("participant")]
    assert len(people) == n_people
    assert trials["judgment"].notna().all()
    for rows in people:
        check_person(design, rows)
        due = {q["name"] for block in blocks_for(design, rows[0]) for q in block["questions"]}
        for name in trials.filter(regex=r"^once\d$"):
            assert (str(rows[0][name]) not in ("<NA>", "None", "nan")) == (name in due)
    check_balance(design, people)


def plain(name, **settings):
    questions = [{"name": "judgment", "type": "slider", "text": "{name}?"}]
    return {"name": name, "items": [{"name": "a"}], "questions": questions} | settings


def timeline_of(*blocks):
    text = {"consent": "Join us.", "instructions": "Judge."}
    design = {"title": "Any", "text": text, "questionnaire": [], "blocks": list(blocks)}
    return as_study(design).timeline


@pytest.mark.parametrize("count", range(2, 8))
def test_a_swapping_block_has_each_place_and_each_predecessor_equally_often(count):
    timeline = timeline_of(*(plain(f"b{n}", swap="tasks") for n in range(count)))
    orders = [route_of(timeline, slot, seed=0).block_order.split() for slot in range(2 * count)]
    places = Counter(place for order in orders for place in enumerate(order))
    pairs = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), set(places.values())) == (count**2, {2})
    assert (len(pairs), set(pairs.values())) == (count * (count - 1), {2})


def test_blocks_move_with_the_one_that_they_name():
    timeline = timeline_of(
        plain("try", practice=True, moves_with="x"),
        plain("x", swap="tasks"),
        plain("pause"),
        plain("y", swap="tasks"),
        plain("after", moves_with="y"),
    )
    routes = (route_of(timeline, slot, seed=0) for slot in range(2))
    assert {" ".join(block.name for block in route.blocks) for route in routes} == {
        "try x pause y after",
        "y after pause try x",
    }


def test_each_pass_is_shuffled_afresh():
    timeline = timeline_of(plain("main", items=[{"name": n} for n in "abcdefgh"], repeat=30))
    trials = draw_trials(timeline, timeline.blocks["main"], 0, seed=0, rng=Random(0))
    assert len({tuple(t.item for t in trials[n : n + 8]) for n in range(0, 240, 8)}) == 30
