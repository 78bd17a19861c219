"""The analyses of Experiments 2 to 4, against SciPy and statsmodels on tables made by pandas."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hunchlab
from harness.judgments import made_up_trials, unbalanced_trials
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.overlay import Difference
from hunchlab.analysis.papers.speed_split import SpeedSplit
from hunchlab.analysis.report.sections.statements import effort_sentence
from hunchlab.analysis.stats.planned import run_tests
from hunchlab.experiments.schema.analysis import Plan

SIZES = {"exp1": 59, "exp2": 180, "exp3": 62, "exp4": 69}


@pytest.fixture(scope="module")
def trials():
    return {name: hunchlab.simulate(name, size, seed=1) for name, size in SIZES.items()}


@pytest.fixture(scope="module")
def results(trials, tmp_path_factory):
    return hunchlab.analyze(trials.values(), tmp_path_factory.mktemp("paper"))


def wide(trials, columns="condition"):
    return trials.astype({"judgment": float}).pivot_table("judgment", "participant", columns)


def assert_same_test(results, study, term, theirs):
    ours = results.ttests.set_index(["study", "term"]).loc[study, term]
    assert list(ours[["t", "df", "p"]]) == pytest.approx(
        [theirs.statistic, theirs.df, theirs.pvalue]
    )


def test_a_study_and_a_term_name_one_row(results):
    assert not results.ttests.duplicated(["study", "term"]).any()
    assert not results.mixed.duplicated(["study", "term"]).any()
    assert results.fit["study"].is_unique


@pytest.mark.parametrize("cue_set", ["cue1", "cue2"])
def test_contrasts_within_each_cue_set(results, trials, cue_set):
    part = trials["exp2"].query("cue_set == @cue_set")
    means, unpacked = wide(part), wide(part, "unpacking")
    theirs = stats.ttest_rel(means["atypical"], means["packed"], nan_policy="omit")
    assert_same_test(results, "exp2", f"atypical in {cue_set}", theirs)
    theirs = stats.ttest_rel(unpacked["unpacking1"], unpacked["unpacking2"], nan_policy="omit")
    assert_same_test(results, "exp2", f"unpacking1 - unpacking2 in {cue_set}", theirs)


def test_cue_by_unpacking_interaction_is_between_cue_sets(results, trials):
    gaps = [
        wide(part, "unpacking").eval("unpacking1 - unpacking2").dropna()
        for _, part in trials["exp2"].groupby("cue_set")
    ]
    theirs = stats.ttest_ind(*gaps, equal_var=False)
    assert_same_test(results, "exp2", "unpacking1 - unpacking2: cue1 - cue2", theirs)


def test_cue_sets_are_recovered_from_the_items(results, trials):
    bare = hunchlab.analyze(trials["exp2"].drop(columns=["cue_set", "unpacking"]))
    assert list(bare.ttests["t"]) == list(results.ttests.query("study == 'exp2'")["t"])


@pytest.mark.parametrize("study", ["exp3", "exp4"])
def test_effects_are_compared_between_studies(results, trials, study):
    effects = [wide(trials[name]).eval("atypical - packed").dropna() for name in (study, "exp1")]
    theirs = stats.ttest_ind(*effects, equal_var=False)
    assert_same_test(results, study, f"atypical: {study} - exp1", theirs)


@pytest.mark.parametrize("term", ["fast - slow", "fast - slow in condition"])
def test_effects_are_compared_between_fast_and_slow(results, trials, term):
    answers = trials["exp3"].dropna(subset="judgment")
    rt_ms = answers["rt_ms"]
    by = answers["condition"] if "condition" in term else np.zeros(len(answers))
    is_fast = rt_ms <= rt_ms.groupby(by).transform("median")
    fast, slow = (wide(answers[half]).eval("typical - packed") for half in (is_fast, ~is_fast))
    assert_same_test(
        results, "exp3", f"typical: {term}", stats.ttest_1samp((fast - slow).dropna(), 0)
    )


def test_answer_at_the_median_is_fast_and_one_without_a_time_is_neither():
    answers = pd.DataFrame({"condition": list("aaabbb"), "rt_ms": [1, 2, 3, 4, 5, None]})
    speeds = SpeedSplit(answers, Variables(), None).derive(answers).astype(object).fillna("")
    assert list(speeds["speed"]) == ["fast", "fast", "fast", "slow", "slow", ""]
    assert list(speeds["speed_in_condition"]) == ["fast", "fast", "slow", "fast", "slow", ""]


def test_likelihood_ratios_agree_with_lme4():
    """From anova() on fits with REML = FALSE, in lme4 1.1.31."""
    dataset = make_dataset(unbalanced_trials(), plan=Plan(tests=["speed_split"]))
    ratios = [ratio for ratio in run_tests(dataset).ratios if ratio.analysis == "speed"]
    assert [(ratio.term, ratio.df) for ratio in ratios] == [
        ("condition", 2),
        ("speed", 1),
        ("condition:speed", 2),
    ]
    assert [ratio.chi2 for ratio in ratios] == pytest.approx([17.91, 0.1955, 1.7438], rel=1e-3)
    assert [ratio.p for ratio in ratios] == pytest.approx([0.0001291, 0.6584, 0.4182], rel=1e-3)


def test_a_real_difference_between_fast_and_slow_is_found():
    trials = made_up_trials(80)
    hurried = (trials["rt_ms"] <= trials["rt_ms"].median()) & (trials["condition"] == "typical")
    trials["judgment"] += 15 * hurried
    tests = run_tests(make_dataset(trials, plan=Plan(tests=["speed_split"])))
    for row in (tests.ttests.iloc[1], tests.interactions("speed").iloc[1]):
        assert row["term"].startswith("typical:")
        assert 0 < row["ci_low"] < 15 < row["ci_high"]
    assert tests.ratios[2].p < 0.001


def test_likelihood_ratios_can_be_planned_for_any_formula():
    formula = "judgment ~ condition * log(rt_ms) + (1 | participant)"
    plan = Plan(tests=["likelihood_ratios"], formula=formula)
    ratios = run_tests(make_dataset(made_up_trials(), plan=plan)).ratios
    assert [(r.term, r.reduced.fixed, r.df) for r in ratios] == [
        ("condition", "log(rt_ms)", 2),
        ("log(rt_ms)", "condition", 1),
        ("condition:log(rt_ms)", "condition + log(rt_ms)", 2),
    ]


def test_joint_fit_and_halves_are_fitted_once_each(results):
    fits = results.fit.set_index("study")
    halves = [f"exp3:{half}{by}" for by in ("", " in condition") for half in ("fast", "slow")]
    assert list(fits.index) == [*SIZES, "exp1+exp2", *halves]
    assert fits.loc["exp1+exp2", "n_participants"] == 59 + 180
    assert set(fits.loc[halves, "hidden"]) == {fits.loc["exp3", "hidden"]}
    assert fits.loc[halves, "hidden_held"].all()
    differences = results.fit_differences
    assert len(differences) == 4
    for row in differences.itertuples():
        assert row.estimate == fits.loc[row.study, "samples"] - fits.loc[row.against, "samples"]


@pytest.mark.parametrize(
    ("difference", "claim"),
    [
        (Difference(-90, -186, -4, "number of samples"), "was lower in a than in b"),
        (Difference(90, 4, 186, "number of samples"), "was higher in a than in b"),
        (Difference(-90, -186, 0, "number of samples"), "do not show"),
        (Difference(-90, None, None, "number of samples"), "cannot be compared"),
    ],
)
def test_a_claim_about_samples_rests_on_the_interval_of_the_difference(difference, claim):
    assert claim in effort_sentence(difference, "in a", "in b")


def test_report_has_each_analysis_and_figure(results):
    page = html.unescape(results.report.read_text(encoding="utf-8"))
    headings = {"Cue sets and unpackings", "Fast and slow answers", "One fit for exp1 and exp2"}
    assert {*headings, "exp3 against exp1", "exp4 against exp1"} <= {*re.findall("<h3>(.*)<", page)}
    figures = results.report.with_name("figures")
    assert "Mean in exp1" in (figures / "exp4-means.svg").read_text(encoding="utf-8")
    assert {"exp2-cue-sets", "exp3-speeds", "exp1+exp2-means"} <= {
        f.stem for f in figures.iterdir()
    }


def test_r_script_has_a_line_for_each_test(results):
    script = results.report.with_name("analysis.R").read_text(encoding="ascii")
    calls = pd.Series(re.findall(r"^(\w+)\(", script, re.MULTILINE)).value_counts()
    assert calls["t_test"] == len(results.ttests)
    assert calls["mixed_model"] == len(results.mixed.drop_duplicates(["study", "formula"]))
    assert calls["likelihood_ratio"] == len(results.likelihood_ratios) == 6
    analysed = pd.read_csv(results.report.with_name("analysed-trials.csv"))
    assert len(analysed) == results.mixed.groupby("study")["trials"].first().sum()


def test_plan_not_name_decides_the_analyses():
    def study(name, **plan):
        settings = {"design": {"assignment": "between"}, "model": None, "analysis": plan}
        return hunchlab.load_study("exp3").revised(name=name, **settings)

    mine = study("mine", tests=[], compare_with=["other", "x"])
    parts = [hunchlab.simulate(each, 30).drop(columns="version") for each in (mine, study("other"))]
    results = hunchlab.analyze(parts, study=mine)
    test = results.ttests.set_index("term").loc["typical: mine - other"]
    cells = [wide(part)[name].dropna() for part in parts for name in ("typical", "packed")]
    assert test["estimate"] == pytest.approx(np.dot([1, -1, -1, 1], [c.mean() for c in cells]))
    assert test["se"] == pytest.approx(np.linalg.norm([c.sem() for c in cells]))
    assert results.likelihood_ratios.empty
    assert "no simulated data of x were given" in results.across.gaps[0]


def test_people_are_not_compared_with_simulated_participants(trials):
    results = hunchlab.analyze([trials["exp1"], trials["exp4"].assign(simulated=False)])
    assert set(results.ttests["analysis"]) == {"contrasts"}
    assert "no real data of exp1" in results.across.gaps[0]


def test_planned_analysis_that_the_data_rule_out_is_named(trials):
    study = hunchlab.load_study("exp1").revised(analysis={"tests": ["unpackings", "speed_split"]})
    notes = hunchlab.analyze(trials["exp1"].drop(columns="rt_ms"), study=study).notes
    assert "no cue sets, so its planned unpackings tests were not run" in notes[0]
    assert "no response times, so its planned speed_split tests were not run" in notes[1]
