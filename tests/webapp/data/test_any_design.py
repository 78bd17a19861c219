"""Exports and erasure follow a study's own blocks, factors and questions."""

import pandas as pd

from hunchlab.webapp.data.export import export_study
from tests.support.blocks_study import BLOCKS_STUDY, add_blocks_study, take_blocks_study
from tests.support.databases import all_rows


def test_each_answer_is_in_the_table_of_its_block(lab):
    add_blocks_study(lab.workspace)
    shown = take_blocks_study(lab.open("bets"), stake=450)
    rows, [person] = lab.export("bets")
    assert [(row["trial"], row["block"], row["stake"], row["why"]) for row in rows] == [
        ("1", "bets", "450", ""),
        ("2", "bets", "450", ""),
        ("3", "reasons", "", "By the sky"),
    ]
    for row, trial in zip(rows[:2], shown[1:3], strict=True):
        verb = {"gain": "win", "loss": "lose"}[row["frame"]]
        start = {"low": 10, "high": 90}[row["anchor"]]
        assert (
            f"{verb} more or less than {start} at {row['item']}" in trial.questions["stake"]["text"]
        )
        assert row["game"] == f"a game of {row['item']}"
    assert (rows[2]["frame"], rows[2]["anchor"]) == ("", rows[0]["anchor"])
    assert [person[name] for name in ("trials", "job", "comments")] == ["3", "baker", "Fine"]


def test_someone_left_in_the_level_of_their_next_trial(sqlite_lab):
    add_blocks_study(sqlite_lab.workspace)
    shown = take_blocks_study(sqlite_lab.open("bets", **{"as": "bot"}), n_trials=2)
    [person] = sqlite_lab.export("bets", include_simulated=True)[1]
    assert (person["trials"], person["job"]) == ("1", "baker")
    assert person["left_in_condition"] == shown[2].assigned.levels["frame"]


def test_a_study_that_nobody_took_has_its_own_columns(sqlite_lab, tmp_path):
    add_blocks_study(sqlite_lab.workspace)
    export_study(sqlite_lab.workspace, "bets", tmp_path / "out")
    assert {"frame", "stake"} <= set(pd.read_csv(tmp_path / "out" / "trials.csv"))


def test_versions_share_a_table_though_their_questions_differ(lab, tmp_path):
    add_blocks_study(lab.workspace)
    take_blocks_study(lab.open("bets"))
    edited = BLOCKS_STUDY.replace('"why"', '"how"').replace("min = 200\nmax = 600\n", "")
    add_blocks_study(lab.workspace, edited.replace('"number"', '"text"'))
    take_blocks_study(lab.open("bets", id="ann-4711"), stake="ann-4711 says lots", how="Guessing")
    add_blocks_study(lab.workspace)
    take_blocks_study(lab.open("bets"), stake=500)

    rows, _ = lab.export("bets")
    stakes = ["300", "[ID] says lots", "500"]
    assert [row["stake"] for row in rows[::3]] == stakes
    reasons = [("By the sky", ""), ("", "Guessing"), ("By the sky", "")]
    assert [(row["why"], row["how"]) for row in rows[2::3]] == reasons
    export_study(lab.workspace, "bets", tmp_path / "out", format="parquet")
    assert list(pd.read_parquet(tmp_path / "out" / "trials.parquet")["stake"][::3]) == stakes


def test_all_free_text_is_redacted_and_safe_in_a_spreadsheet(lab):
    add_blocks_study(lab.workspace)
    lab.open(id="friend77").consent()
    typed = "=ann;+friend77 a@b.example"
    take_blocks_study(lab.open("bets", id="ann"), job=typed, why=typed)
    rows, [person] = lab.export("bets")
    assert rows[2]["why"] == person["job"] == "'=[ID];'+[ID] [ID]"


def test_erasure_masks_an_id_in_all_free_text_and_nowhere_else(lab, run_in):
    add_blocks_study(lab.workspace)
    lab.open(id="friend77").consent()
    lab.open(id="weather").consent()
    take_blocks_study(lab.open("bets"), job="with FRIEND77", why="friend77 told me")
    take_blocks_study(lab.open("bets"), why={"value": "friend77 tol", "timed_out": True})
    for name in ("friend77", "weather"):
        run_in(lab.workspace, "erase", name, "--yes")
    assert "friend77" not in str(all_rows(lab.workspace)).lower()
    rows, people = lab.export("bets")
    assert (people[0]["job"], rows[2]["why"]) == ("with [ID]", "[ID] told me")
    assert rows[2]["item"] == "weather"
