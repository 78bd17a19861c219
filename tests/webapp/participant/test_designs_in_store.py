"""Designs through the API, the store and the export."""

from itertools import count, groupby
from random import Random

import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.participants import read_csv
from hunchlab.webapp.protocol import Response
from tests.support.random_designs import (
    MIXED_DESIGN,
    blocks_for,
    check_balance,
    check_person,
    designs,
    named,
)

NUMBERS = count()


def take(tab, *, finishes=True):
    """Answer each question with its trial's number. Returns the blocks that were shown."""
    blocks = tab.consent().blocks
    responses = [
        Response(
            trial=trial.trial,
            answers={
                name: {"value": trial.trial % 100, "rt_ms": 900.0}
                for name, question in trial.questions.items()
                if not question["optional"]
            },
        )
        for block in blocks
        if not block.practice
        for trial in block.trials
    ]
    for first in range(0, len(responses) if finishes else 1, 100):
        tab.save(responses[first : first + 100] if finishes else responses[:1])
    if finishes:
        tab.finish()
    return blocks


def add(lab, name, text):
    (lab.workspace.studies_folder / f"{name}.toml").write_text(text, encoding="utf-8")


@settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(designs(), st.integers(0, 99))
def test_finishers_are_balanced_whoever_drops_out(lab, design, seed):
    name, rng = f"design{next(NUMBERS)}", Random(seed)
    add(lab, name, tomli_w.dumps(design))
    shown = [take(lab.open(name), finishes=rng.random() < 0.6) for _ in range(8)]
    lab.seconds += lab.workspace.settings.dropout_ms / 1000 + 1
    shown += [take(lab.open(name)) for _ in range(8)]

    trials, everyone = lab.export(name)
    rows_of = {who: list(rows) for who, rows in groupby(trials, lambda row: row["participant"])}
    finishers = [person for person in everyone if person["finished"] == "TRUE"]
    for person, blocks in zip(everyone, shown, strict=True):
        due = blocks_for(design, person)
        assert sorted(block.name for block in blocks) == sorted(block["name"] for block in due)
        swapping = [b.name for b in blocks if any(d["name"] == b.name and "swap" in d for d in due)]
        assert person.get("block_order", "").split() == swapping
        if person not in finishers:
            continue
        rows = rows_of[person["participant"]]
        check_person(design, rows)
        assert all(rows[0][factor] == person[factor] for factor in named(design, "between"))
        views = [t for b in blocks if b.has_items and not b.practice for t in b.trials]
        for row, view in zip(rows, views, strict=True):
            words = [
                f"w{factor[1:]}{row[factor][1:]}" for factor in design["factors"] if row[factor]
            ]
            assert view.questions["judgment"]["text"] == " ".join([row["item"], *words])
            assert int(row["judgment"]) == view.trial % 100
    check_balance(design, [rows_of[person["participant"]] for person in finishers])
    # Whole rounds of groups and orders follow from slots without gaps.
    assert sorted(int(person["slot"]) for person in finishers) == list(range(len(finishers)))


def test_the_export_names_events_items_groups_and_orders(sqlite_lab):
    add(sqlite_lab, "mix", MIXED_DESIGN.replace('ball = "red"', 'ball = "red", block = "=1+1"'))
    for _ in range(4):
        take(sqlite_lab.open("mix"))
    trials, people = sqlite_lab.export("mix")
    assert {
        (person["role"], person["block_order"], bool(person["hours"])) for person in people
    } == {
        (role, order, role == "pilot")
        for role in ("farmer", "pilot")
        for order in ("weather urn", "urn weather")
    }
    assert {(row["query"], row["event"]) for row in trials} == {
        ("A", "A"),
        ("B", "B"),
        ("AandB", "A and B"),
        ("", ""),
    }
    folder = sqlite_lab.workspace.folder / "export"
    items = read_csv(folder / "items.csv")
    assert [(row["block"], row["item"], row["a"], row["item_block"]) for row in items] == [
        ("weather", "icy", "icy", ""),
        ("weather", "calm", "calm", ""),
        ("urn", "draw1", "", "'=1+1"),
        ("urn", "draw2", "", ""),
    ]
    described = {(row["file"], row["column"]) for row in read_csv(folder / "codebook.csv")}
    tables = {"trials.csv": trials, "participants.csv": people, "items.csv": items}
    assert described == {(file, column) for file, rows in tables.items() for column in rows[0]}


def test_blocks_for_different_groups_share_a_questions_column(sqlite_lab):
    farm = '[[blocks]]\nname = "farm"\nonly.role = "farmer"\n'
    hours = 'questions = [{ name = "hours", type = "number", text = "Hours?", min = 0, max = 99 }]'
    add(sqlite_lab, "mix", f"{MIXED_DESIGN}\n{farm}{hours}")
    for _ in range(2):
        take(sqlite_lab.open("mix"))
    assert all(person["hours"] for person in sqlite_lab.export("mix")[1])


def test_a_preview_shows_one_level_of_a_crossed_or_a_between_factor(sqlite_lab):
    add(sqlite_lab, "mix", MIXED_DESIGN)
    run = sqlite_lab.open("mix", **{"as": "preview", "condition": "B"}).consent()
    weather = [trial.assigned for trial in run.trials if trial.assigned.block == "weather"]
    assert [trial.levels["query"] for trial in weather] == ["B"] * 4

    renamed = MIXED_DESIGN.replace("factors.role", "factors.condition")
    add(sqlite_lab, "roles", renamed.replace("{ role =", "{ condition ="))
    for role in ("pilot", "pilot", "farmer", "farmer"):
        run = sqlite_lab.open("roles", **{"as": "preview", "condition": role}).consent()
        assert ("licence" in [block.name for block in run.blocks]) == (role == "pilot")
        assert {trial.assigned.levels["condition"] for trial in run.trials} == {role}


def test_a_run_of_500_trials_is_stored_whole(sqlite_lab):
    add(sqlite_lab, "long", MIXED_DESIGN.replace("repeat = 2", "repeat = 83"))
    take(sqlite_lab.open("long"))
    trials, [person] = sqlite_lab.export("long")
    assert (len(trials), person["trials"], person["finished"]) == (500, "500", "TRUE")
