"""Real judgments (Zhu, Sanborn and Chater, 2020, Experiment 1), against lmerTest and t.test."""

import pandas as pd
import pytest

import hunchlab

COLUMNS = {"participant": "ID", "item": "querydetail", "condition": "form", "judgment": "estimate"}


def assert_matches(table, reference_data, test):
    expected = pd.read_csv(reference_data / "zhu2020-exp1.expected.csv").query("test == @test")
    assert list(table["term"]) == list(expected["term"])
    for column in ("estimate", "se", "df", "t", "p"):
        assert list(table[column]) == pytest.approx(list(expected[column]), 1e-3, abs=1e-9)


def analyze(reference_data, formula):
    path = reference_data / "zhu2020-exp1.csv"
    return hunchlab.analyze(path, columns=COLUMNS, baseline="simple", formula=formula)


@pytest.mark.parametrize("random", ["(1 | participant)", "(1 | participant) + (1 | item)"])
def test_mixed_models_match_r(reference_data, random):
    formula = f"judgment ~ condition + {random}"
    assert_matches(analyze(reference_data, formula).mixed, reference_data, formula)


def test_command_matches_r_and_marks_the_singular_default(reference_data, cli, tmp_path):
    roles = [f"--column={role}={name}" for role, name in COLUMNS.items()]
    path = reference_data / "zhu2020-exp1.csv"
    cli("analyze", path, *roles, "--column=rt_s=RT", "--baseline=simple", "--out", tmp_path)
    assert_matches(pd.read_csv(tmp_path / "ttests.csv"), reference_data, "paired t")
    mixed = pd.read_csv(tmp_path / "mixed.csv").iloc[0]
    assert mixed["formula"] == "judgment ~ condition + (condition | participant) + (1 | item)"
    assert mixed["singular"]
    assert "The fit is singular" in (tmp_path / "report.html").read_text(encoding="utf-8")
