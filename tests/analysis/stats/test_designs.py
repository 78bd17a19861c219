"""Designs that are neither all within nor all between. R's answers are from lmerTest's `lmer`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hunchlab
from harness.designs import PATTERNS, null_trials
from harness.judgments import made_up_trials

CONTROL, FILLER, TWO_BY_TWO, PEOPLES_CELLS, ITEMS_CELLS = PATTERNS
# term: estimate, standard error, degrees of freedom
FROM_R = {
    CONTROL: {"b": (-0.941667, 2.178286, 18.76702), "control": (-1.204167, 4.176846, 39.59510)},
    FILLER: {"b": (-0.958333, 2.162718, 17.01999), "filler": (4.754167, 6.551992, 10.60673)},
    TWO_BY_TWO: {"a2": (-1.341667, 2.786031, 16.40269), "b1": (-3.0, 4.435864, 35.38956)},
    PEOPLES_CELLS: {"b": (-2.130358, 3.734139, 12.97334), "c": (-0.844979, 3.413947, 15.03835)},
    ITEMS_CELLS: {"b": (9.919568, 3.326879, 11.26640), "c": (6.804248, 3.711066, 15.34722)},
}


def mixed(trials, **options):
    return hunchlab.analyze(trials, **options).mixed.set_index("term")


def means(trials):
    return trials.pivot_table("judgment", "participant", "condition")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_default_model_agrees_with_lmertest(pattern):
    table = mixed(null_trials(pattern, 0))
    for term, expected in FROM_R[pattern].items():
        assert list(table.loc[term, ["estimate", "se", "df"]]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("baseline", ["a", "control"])
def test_a_control_group_leaves_the_others_their_slopes(baseline):
    """With level cells and no items, the model with slopes is the t-test of each pair."""
    trials = null_trials(CONTROL, 1, slope_sd=10).drop(columns="item")
    by_person = means(trials)
    if baseline == "a":
        expected = stats.ttest_rel(by_person["b"], by_person["a"], nan_policy="omit")
    else:
        groups = (by_person[name].dropna() for name in ("b", "control"))
        expected = stats.ttest_ind(*groups, equal_var=False)
    assert mixed(trials, baseline=baseline).loc["b", "p"] == pytest.approx(expected.pvalue, 1e-3)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_false_alarms_stay_rare(pattern):
    """A small version of benchmarks/calibration.py, with effects that vary more."""
    samples = [null_trials(pattern, s, 24, slope_sd=12).assign(study=f"s{s}") for s in range(40)]
    p = mixed(samples).drop(index="(Intercept)")["p"]
    assert p.notna().all()
    assert (p < 0.05).mean() < 0.13  # Three standard errors above 5%.


def test_a_single_filler_item_gets_a_simpler_model_and_the_report_says_so(tmp_path):
    results = hunchlab.analyze(null_trials(FILLER, 0), tmp_path)
    admission = "less than maximal: filler has too few items"
    assert results.mixed["p"].notna().all()
    assert results.mixed["note"].str.contains(admission).all()
    assert admission in results.report.read_text(encoding="utf-8")
    script = (tmp_path / "analysis.R").read_text(encoding="utf-8")
    assert 'add_indicator("data", "condition_b", "b")' in script


def test_the_tables_formula_can_be_given_back():
    default = mixed(null_trials(CONTROL, 0))
    again = mixed(null_trials(CONTROL, 0), formula=default["formula"].iloc[0])
    assert list(again["p"]) == pytest.approx(list(default["p"]))


@pytest.mark.parametrize("name", ["A catch trial", "zzz"], ids=["baseline", "last"])
@pytest.mark.parametrize("item", ["extra", "item00"], ids=["own item", "shared item"])
def test_any_single_item_condition_is_tested(name, item):
    table = mixed(null_trials(FILLER, 2).replace({"filler": name, "extra": item}))
    assert table["p"].notna().all()
    assert table["note"].str.contains("less than maximal").all()


def test_slopes_that_the_data_cannot_settle_give_way_to_the_next_simpler_model():
    maximal = "judgment ~ condition + (condition | participant) + (condition | item)"
    row = mixed(null_trials(FILLER, 0), formula=maximal).loc["filler"]
    assert row["formula"].endswith("(1 | item) + (1 | item:condition)")
    assert "the item slopes became an intercept for each item and condition" in row["note"]
    assert 5 < row["se"] < 9  # One item's SD is 7.8.


def test_a_model_without_slopes_says_why():
    one_each = made_up_trials().groupby("participant").head(3)
    assert "no participant slopes" in mixed(one_each)["note"].iloc[0]


@settings(max_examples=25)
@given(
    st.lists(st.sets(st.sampled_from("abcd"), min_size=1), min_size=1, max_size=3),
    st.lists(st.sampled_from([1, 2, 8]), min_size=4, max_size=4),
    st.lists(st.booleans(), min_size=4, max_size=4),
)
def test_every_pattern_of_groups_and_items_is_tested(arms, n_items, has_own_items):
    rows = [
        (f"p{person}", f"{condition if own else 'shared'}{item}", condition)
        for person in range(30)
        for condition, count, own in zip("abcd", n_items, has_own_items, strict=True)
        if condition in arms[person % len(arms)]
        for item in range(count)
    ]
    base = [(f"p{person}", f"shared{item}", "base") for person in range(15) for item in range(8)]
    trials = pd.DataFrame(rows + base, columns=["participant", "item", "condition"])
    rng = np.random.default_rng(0)
    effects = (
        rng.normal(0, 4, len(trials))[trials.groupby(columns).ngroup()]
        for columns in ("participant", "item", ["participant", "condition"], ["item", "condition"])
    )
    trials["judgment"] = (rng.normal(50, 6, len(trials)) + sum(effects)).clip(0, 100)
    results = hunchlab.analyze(trials, baseline="base")
    assert results.mixed["p"].notna().all()
    assert results.ttests["p"].notna().all()


def test_each_pair_of_conditions_gets_the_test_that_fits_it(tmp_path):
    trials = null_trials(CONTROL, 0)
    results = hunchlab.analyze(trials, tmp_path)
    table, by_person = results.ttests.set_index("term"), means(trials)
    assert table[["test", "participants", "dropped"]].to_numpy().tolist() == [
        ["paired", 20, 0],
        ["welch", 40, 0],
    ]
    paired = stats.ttest_rel(by_person["b"], by_person["a"], nan_policy="omit")
    welch = stats.ttest_ind(by_person["control"].dropna(), by_person["a"].dropna(), equal_var=False)
    assert list(table["p"]) == pytest.approx([paired.pvalue, welch.pvalue])
    assert "Welch’s test is used for “control”" in results.report.read_text(encoding="utf-8")
    script = (tmp_path / "analysis.R").read_text(encoding="utf-8")
    assert '.apart_from = "a"),\n  - means("data", condition = "a", .apart_from = "c' in script


def test_one_person_in_both_groups_is_left_out_of_welchs_test():
    trials = null_trials(CONTROL, 0)
    twice = trials.query("participant == 'p039'").assign(participant="p000")
    row = hunchlab.analyze(pd.concat([trials, twice])).ttests.set_index("term").loc["control"]
    without = hunchlab.analyze(trials.query("participant != 'p000'")).ttests.set_index("term")
    assert (row["test"], row["participants"], row["dropped"]) == ("welch", 39, 1)
    assert row["p"] == pytest.approx(without.loc["control", "p"])


@pytest.mark.parametrize(
    ("effects", "noted"),
    [("condition ||", True), ("0 + condition ||", True), ("scale(rt_ms) ||", False)],
)
def test_double_bars_say_when_a_factors_correlations_are_kept(effects, noted):
    table = mixed(made_up_trials(), formula=f"judgment ~ condition + ({effects} participant)")
    assert table["p"].notna().all()
    assert ("(0 + condition | participant) are correlated" in table["note"].iloc[0]) == noted
