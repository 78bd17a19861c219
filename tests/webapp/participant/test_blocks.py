"""A study written as factors and blocks, through the API."""

import pytest

from hunchlab.client import Refused
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.store.schema import trials

STUDY = """
title = "Towns"
text = { consent = "Agree?", instructions = "Judge." }
questionnaire = ["comments"]
factors.season = { assignment = "between", levels = { a.month = "May", b.month = "June" } }
factors.weather = { assignment = "within", levels = { wet.sky = "Rain", dry.sky = "Sun" } }

[[blocks]]
name = "warm-up"
practice = true
items = [{ name = "Bern" }]
questions = [{ name = "chance", type = "slider", text = "Fog in {name}?" }]

[[blocks]]
name = "home"
questions = [{ name = "years", type = "number", text = "Years in town?", min = 0, max = 99 }]

[[blocks]]
name = "towns"
factors = ["weather"]
items = [{ name = "Oslo" }, { name = "Lisbon" }]
questions = [
    { name = "chance", type = "slider", text = "{sky} in {name} in {month}?", in_time_cents = 3 },
    { name = "days", type = "number", text = "How many days?", min = 0, max = 31 },
]
"""
VALUES = {"years": 12, "chance": 70, "days": 4, "comments": "Fine"}


def respond(shown):
    for trial in shown:
        answers = {name: {"value": VALUES[name], "rt_ms": 900.0} for name in trial.questions}
        yield Response(trial=trial.trial, answers=answers)


@pytest.fixture
def towns(lab):
    (lab.workspace.studies_folder / "towns.toml").write_text(STUDY)
    return lab


def test_every_block_but_practice_is_stored_and_paid(towns):
    for _ in range(2):
        assert towns.open("towns").take_part(respond, answers=[]).receipt.bonus_cents == 6
    rows = towns.rows(trials)
    assert [row.block for row in rows] == ["home", "towns", "towns", "questionnaire"] * 2
    assert {(row.levels["season"], row.levels["weather"]) for row in rows if row.item} == {
        (season, weather) for season in "ab" for weather in ("wet", "dry")
    }
    exported, people = towns.export("towns")
    assert [(row["chance"], row["days"]) for row in exported] == [("70", "4")] * 4
    assert [(row["years"], row["comments"]) for row in people] == [("12", "Fine")] * 2


def test_a_trial_takes_only_its_own_blocks_questions(towns):
    tab = towns.open("towns")
    practice, home, *_ = (block.trials[0] for block in tab.consent().blocks)
    assert (practice.trial, practice.questions["chance"]["text"]) == (0, "Fog in Bern?")
    with pytest.raises(Refused, match="cannot give"):
        tab.save([Response(trial=home.trial, answers={"chance": {"value": 1, "rt_ms": 900.0}})])
    assert towns.rows(trials) == []
