"""Too little data gives a marked gap: never a traceback, never a false result."""

import re

import pandas as pd
import pytest

import hunchlab

STUDIES = {"exp1": 4, "exp2": 6, "exp3": 4}


@pytest.fixture(scope="module")
def trials():
    return pd.concat(hunchlab.simulate(study, n) for study, n in STUDIES.items())


def report_on(trials, tmp_path):
    results = hunchlab.analyze(trials, tmp_path)
    text = re.sub(
        r"<img [^>]*>|<style>.*</style>", "", results.report.read_text("utf-8"), flags=re.S
    )
    assert not re.search(r"\b(nan|NaN|None|inf)\b", text)
    return results, text


def assert_nothing_was_tested(results):
    for table in (results.ttests, results.mixed):
        assert set(table["study"]) == set(STUDIES)
        assert table["p"].isna().all()
        assert table["note"].str.len().min() > 0


def test_one_participant(trials, tmp_path):
    first = trials.groupby("study")["participant"].transform("first")
    results, text = report_on(trials[trials["participant"] == first], tmp_path)
    assert_nothing_was_tested(results)
    assert results.fit["samples_low"].isna().all()
    assert "Fewer than two participants" in text


def test_all_timeouts(trials, tmp_path):
    results, text = report_on(trials.assign(timed_out=True, judgment=None, rt_ms=None), tmp_path)
    assert_nothing_was_tested(results)
    assert results.fit.empty
    assert (results.attrition["timeout_rate"] == 1).all()
    assert "No answers remain" in text


def test_nobody_finished(trials, tmp_path):
    results, text = report_on(trials.assign(finished=False), tmp_path)
    assert_nothing_was_tested(results)
    assert "Did not finish" in text


def test_constant_answers(trials, tmp_path):
    results, text = report_on(trials.assign(judgment=50, rt_ms=1000), tmp_path)
    assert_nothing_was_tested(results)
    assert results.fit["r"].isna().all()
    assert "does not vary" in text


def test_missing_baseline(trials, tmp_path):
    results, text = report_on(trials.query("condition != 'packed' and study == 'exp1'"), tmp_path)
    assert results.ttests["p"].isna().all()
    assert results.mixed["p"].isna().all()
    assert "no answers in the baseline" in text


def test_missing_condition_leaves_the_other_contrast_alone(trials):
    exp1 = trials.query("study == 'exp1'")
    results = hunchlab.analyze(exp1.query("condition != 'typical'"))
    for table in (results.ttests, results.mixed):
        untested = table.set_index("term")["p"].isna()
        assert (untested["typical"], untested["atypical"]) == (True, False)
    assert results.ttests["p"][1] == hunchlab.analyze(exp1).ttests["p"][1]


def test_one_condition_and_one_trial_each(tmp_path):
    trials = pd.DataFrame({"participant": list("abc"), "condition": "x", "judgment": [0, 50, 100]})
    results, text = report_on(trials, tmp_path)
    assert results.ttests.empty
    assert list(results.means["mean"]) == [50]
    assert list(results.mixed.loc[0, ["estimate", "se", "df"]]) == pytest.approx(
        [50, 50 / 3**0.5, 2]
    )
    assert "by least squares" in text


def test_model_that_cannot_be_fitted_leaves_the_tests_standing(trials):
    exp1 = trials.query("study == 'exp1'")
    results = hunchlab.analyze(exp1.assign(item="new-" + exp1["item"]))
    assert results.ttests["p"].notna().all()
    assert results.fit.empty
    assert "cannot be fitted" in results.notes[0]
