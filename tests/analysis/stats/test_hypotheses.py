from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hunchlab
from harness.judgments import made_up_trials
from hunchlab.analysis.stats.bayes_factor import bayes_factor
from hunchlab.experiments.loading import dump_study

WITHIN = made_up_trials(24, seed=3, means=(50, 53, 46), item_sd=5, item_slope_sd=4)
BETWEEN = made_up_trials(30, seed=3, between=True)
# t, df and p from R's t.test; BF10 from BayesFactor's ttestBF; p from wilcox.test.
IN_R = {
    "within": {
        "typical > packed": [3.62409177, 23, 0.000711728778, 51.4559759, 0.0011161263],
        "typical < packed": [3.62409177, 23, 0.999288271, 0.057290501, 0.998985756],
        "(typical + atypical) / 2 = packed + 1": [0.0265587, 23, 0.9790408, 0.2146957, 0.637266],
        "packed = 45": [2.23596762, 23, 0.0353472462, 1.71373164, 0.0439148539],
    },
    "between": {
        "typical - atypical > 2": [3.46669882, 17.2485034, 0.0014488726, 27.0854004, 0.00257109181],
        "packed = atypical": [1.5414735, 17.6546241, 0.140934781, 0.893369845, 0.165493949],
    },
}


def run(trials, *hypotheses, **options):
    return hunchlab.analyze(trials, hypotheses=hypotheses, **options).hypotheses.set_index("term")


@pytest.mark.parametrize(("design", "trials"), [("within", WITHIN), ("between", BETWEEN)])
def test_the_tests_on_means_agree_with_r(design, trials):
    table = run(trials.drop(columns="item"), *IN_R[design])
    found = table[["t", "df", "p", "bf10", "rank_p"]].to_numpy()
    assert found == pytest.approx(np.array([*IN_R[design].values()]), rel=1e-5)
    assert table["mixed_p"].isna().all()


def test_the_mixed_model_tests_the_same_sum_and_a_bound_tests_equivalence():
    formula = "judgment ~ condition + (1 | participant) + (1 | item) + (1 | item:condition)"
    average, bounded = "(typical + atypical) / 2 = packed + 1", "typical = packed +/- 8"
    table = run(WITHIN, average, bounded, formula=formula)
    # lmerTest's contest1D, and the larger p of two one-sided t.test calls.
    found = table.loc[average, ["mixed_estimate", "mixed_se", "mixed_df", "mixed_p"]]
    assert list(found) == pytest.approx([-1.109446, 1.816853, 17.93107, 0.5490995], rel=1e-3)
    assert table["p_equivalence"][bounded] == pytest.approx(0.366801905)


def test_zhus_hypotheses_match_r_as_conditions_and_as_built_in_identities(reference_data):
    expected = pd.read_csv(reference_data / "zhu2020-exp1.hypotheses.csv", index_col="term")
    columns = {"participant": "ID", "condition": "querytype", "judgment": "estimate"}
    table = run(
        reference_data / "zhu2020.bayesiansampler.e1.rda",
        *expected.index,
        columns=columns | {"event": "querydetail"},
        formula="judgment ~ condition + (1 | participant)",
    )
    identities = [
        "P(A) + P(B) - P(A and B) - P(A or B) = 0",
        "P(A) + P(B and not A) - P(A or B) = 0",
        "P(A) + P(not A) = 100",
        "P(A given B) + P(not A given B) = 100",
    ]
    for terms in (expected.index, identities):
        found = table.loc[terms, expected.columns].to_numpy()
        assert found == pytest.approx(expected.to_numpy(), rel=1e-6, abs=0)


def coherent_judgments(n_people=12):
    """Each person has their own joint distribution over each pair of events."""
    rng, rows = np.random.default_rng(0), []
    for person, (a, b) in product(range(n_people), [("wet", "cold"), ("late", "tired")]):
        joint = rng.dirichlet([3] * 4).reshape(2, 2)
        for (i, x), (j, y) in product(enumerate([a, f"not {a}"]), enumerate([b, f"not {b}"])):
            both, first, second = joint[i, j], joint[i].sum(), joint[:, j].sum()
            chances = {x: first, y: second, f"{x} and {y}": both}
            chances |= {f"{y} or {x}": first + second - both}
            chances |= {f"{x} given {y}": both / second, f"{y} given {x}": both / first}
            rows += [(f"p{person}", phrase, 100 * p) for phrase, p in chances.items()]
    return pd.DataFrame(rows, columns=["participant", "event", "judgment"]).drop_duplicates()


def test_coherent_judgments_satisfy_every_identity_and_a_fallacy_breaks_only_its_own():
    trials = coherent_judgments()
    table = run(trials)
    assert len(table) == 20
    assert table["estimate"].abs().max() < 1e-9
    chosen = trials["event"] == "wet and cold"
    trials.loc[chosen, "judgment"] += np.linspace(1, 11, chosen.sum())
    table = run(trials, "P(cold and wet) < P(wet)")
    assert table["estimate"]["P(A and B) - P(A given B) * P(B) / 100 = 0"] == pytest.approx(3)
    broken = table.query("analysis == 'identities' and p_holm < 0.05").index
    assert list(broken) == [term for term in table.index if "P(A and B)" in term]
    assert table["p"]["P(cold and wet) < P(wet)"] < 0.001


def test_a_mixed_design_gets_welchs_test_of_the_differences():
    study = hunchlab.load_study("exp2").revised(model=None)
    trials = hunchlab.simulate(study, 24)
    means = trials.pivot_table("judgment", ["cue_set", "participant"], "condition").astype(float)
    effects = means["typical"] - means["packed"]
    interaction, partial = "typical:cue1 - packed:cue1 = typical:cue2 - packed:cue2", "all = cue2"
    table = run(trials, interaction, partial, study=study)
    expected = stats.ttest_ind(effects["cue1"], effects["cue2"], equal_var=False)
    assert list(table.loc[interaction, ["t", "p"]]) == pytest.approx(list(expected))
    # The grand mean minus one group's is half of the difference between the groups.
    overall = trials.groupby(["cue_set", "participant"])["judgment"].mean().astype(float)
    expected = stats.ttest_ind(overall["cue1"], overall["cue2"], equal_var=False)
    assert list(table.loc[partial, ["t", "p"]]) == pytest.approx(list(expected))


def test_someone_who_lacks_a_cell_is_dropped_and_counted():
    lacking = (WITHIN["participant"] == "p000") & (WITHIN["condition"] == "typical")
    row = run(WITHIN[~lacking].drop(columns="item"), "typical > packed").iloc[0]
    assert list(row[["test", "participants", "dropped"]]) == ["paired", 23, 1]


def test_a_planned_hypothesis_that_cannot_run_has_a_row_and_a_reason(tmp_path):
    plan = {"hypotheses": ["typical > packed", "atypical < packed"], "tests": []}
    study = hunchlab.load_study("exp1").revised(model=None, analysis=plan)
    trials = WITHIN.query("condition != 'atypical'").drop(columns=["item", "rt_ms"])
    results = hunchlab.analyze(trials, tmp_path, study=study)
    table = pd.read_csv(tmp_path / "hypotheses.csv")
    assert list(table["p"].notna()) == [True, False]
    report = results.report.read_text(encoding="utf-8")
    assert "not tested. There is no trial of atypical." in report
    assert "packed</code>: supported" in report


def test_a_mistyped_hypothesis_stops_the_command(cli, tmp_path):
    WITHIN.to_csv(tmp_path / "trials.csv", index=False)
    args = ["analyze", tmp_path / "trials.csv", "--out", tmp_path / "out", "--hypothesis"]
    assert "Did you mean 'typical'" in cli(*args, "typcal > packed", ok=False).output
    assert "--column event=NAME" in cli(*args, "P(wet) > 50", ok=False).output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("slip", "fix"), [("typical >", "one =, < or >"), ("typcal > 0", "mean")])
def test_check_and_freeze_refuse_a_hypothesis_that_the_study_cannot_test(cli, tmp_path, slip, fix):
    study = hunchlab.load_study("exp1").revised(model=None, analysis={"hypotheses": ["packed > 1"]})
    path = tmp_path / "mine.toml"
    path.write_text(dump_study(study).replace("packed > 1", slip), encoding="utf-8")
    for command in (["check", path], ["freeze", path, "--out", tmp_path / "plan.toml"]):
        output = cli(*command, ok=False).output
        assert "analysis.hypotheses" in output
        assert fix in output


@given(st.integers(2, 400), st.integers(1, 4), st.floats(-1, 1), st.integers(0, 99))
def test_the_two_sided_bayes_factor_is_the_mean_of_the_one_sided(size, n_samples, effect, seed):
    samples = list(np.random.default_rng(seed).normal(effect, 1, (n_samples, size)))
    both, *sides = (
        bayes_factor(samples, [1] * n_samples, side) for side in ("two.sided", "greater", "less")
    )
    assert both == pytest.approx(np.mean(sides))
    assert (sides[0] > sides[1]) == (np.sum(samples) > 0)
