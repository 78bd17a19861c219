import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from harness.judgments import made_up_trials, unbalanced_trials
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.stats.contrasts import planned_contrasts
from hunchlab.analysis.stats.ttests import holm, run_ttests


def ttests(trials):
    return run_ttests(planned_contrasts(make_dataset(trials))).set_index("term")


def wide(trials):
    return trials.pivot_table("judgment", "participant", "condition")


def test_paired_test_agrees_with_statsmodels():
    trials = unbalanced_trials()
    row = ttests(trials).loc["typical"]
    differences = wide(trials).eval("typical - packed")
    theirs = DescrStatsW(differences)
    assert row["test"] == "paired"
    assert (row["t"], row["p"], row["df"]) == pytest.approx(theirs.ttest_mean())
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(theirs.tconfint_mean())
    assert row["d"] == pytest.approx(differences.mean() / differences.std())


def test_between_participants_it_is_welchs_test():
    trials = made_up_trials(50, between=True)
    row, means = ttests(trials).loc["atypical"], wide(trials)
    theirs = CompareMeans.from_data(means["atypical"].dropna(), means["packed"].dropna())
    assert (row["test"], row["participants"], row["dropped"]) == ("welch", 33, 0)
    assert (row["t"], row["p"], row["df"]) == pytest.approx(theirs.ttest_ind(usevar="unequal"))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(theirs.tconfint_diff(usevar="unequal"))


@pytest.mark.parametrize("participants", [3, 40, 3000])
def test_effect_size_interval_inverts_the_noncentral_t(participants):
    row = ttests(made_up_trials(participants, means=(30, 70, 30))).loc["typical"]
    ends = np.array([row["d_low"], row["d_high"]]) * np.sqrt(participants)
    assert stats.nct.cdf(row["t"], row["df"], ends) == pytest.approx([0.975, 0.025])


def test_paired_test_counts_whom_it_dropped_and_stays_paired():
    trials = made_up_trials()
    trials.loc[(trials["participant"] < "p030") & (trials["condition"] == "packed"), "judgment"] = (
        None
    )
    row = ttests(trials).loc["typical"]
    assert (row["test"], row["participants"], row["dropped"], row["df"]) == ("paired", 10, 30, 9)


def test_equal_differences_give_an_estimate_but_no_test():
    trials = made_up_trials().assign(
        judgment=lambda t: t["participant"].str[1:].astype(int) / 3 + t["condition"].str.len()
    )
    row = ttests(trials).loc["typical"]
    assert row["estimate"] == pytest.approx(1)
    assert np.isnan(row["p"])
    assert "does not vary" in row["note"]


@given(st.lists(st.floats(0, 1) | st.just(np.nan), min_size=1, max_size=8))
def test_holm_never_lowers_a_p_value_or_fills_a_gap(values):
    p = pd.Series(values)
    adjusted = holm(p)
    assert adjusted.isna().equals(p.isna())
    assert adjusted.dropna().between(p.dropna(), 1).all()


def test_holm_agrees_with_statsmodels():
    p = pd.Series([0.04, 0.001, np.nan, 0.03, 0.6, 0.03])
    assert list(holm(p).dropna()) == pytest.approx(multipletests(p.dropna(), method="holm")[1])
