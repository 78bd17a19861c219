"""Stored answers are from R 4.5.3, lmerTest 3.2.1 and emmeans 2.0.4 (optimizer = "bobyqa")."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hunchlab
from harness.factorial import DESIGNS, Design, null_factorial, p_values
from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.preregistration import seal, write_plan
from hunchlab.experiments.study import Study

MIXED = DESIGNS["2 between x 3 within"]
INTERCEPTS = "(1 | participant) + (1 | item)"
F_TEST = ["df1", "df2", "f"]


def unbalanced():
    trials = null_factorial(MIXED, 0)
    return trials.drop(index=range(0, len(trials), 7)).assign(size=lambda t: t.index % 11)


def text_of(results):
    return re.sub("<[^>]+>", "", results.report.read_text(encoding="utf-8"))


def test_f_tests_marginal_means_and_their_differences_agree_with_r():
    random = "(1 | participant/condition) + (1 | item/condition)"
    formula = f"judgment ~ condition * frame + condition * size + {random}"
    results = hunchlab.analyze(unbalanced(), formula=formula)
    anova = results.anova.set_index("term")
    expected = {
        "condition": (2, 70.426778, 1.2488148),
        "frame": (1, 33.150541, 1.5674194),
        "size": (1, 265.677340, 1.3677842),
        "condition:frame": (2, 61.224502, 3.4458756),
        "condition:size": (2, 260.233834, 2.5412467),
    }
    assert list(anova.index) == list(expected)
    assert np.allclose(anova[F_TEST], list(expected.values()), rtol=1e-4)
    assert list(anova["held"]) == ["size = 0", "", "", "", ""]
    numbers = ["estimate", "se", "df"]
    mean = results.marginal_means.set_index(["condition", "frame"]).loc["c0", "f1"]
    assert list(mean[numbers]) == pytest.approx([53.122869, 3.1965614, 45.202754], rel=1e-4)
    contrasts = results.marginal_contrasts.set_index(["level", "held"])[numbers]
    assert np.allclose(contrasts.loc["c2", "frame = f1"], [-2.2201512, 3.17876, 47.756028], 1e-4)
    assert np.allclose(contrasts.loc["f1", ""], [2.8705793, 2.2928568, 33.150541], 1e-4)


def test_f_test_of_one_factor_agrees_with_r():
    formula = "judgment ~ condition + (condition | participant) + (1 | item)"
    anova = hunchlab.analyze(unbalanced(), formula=formula).anova
    assert np.allclose(anova[F_TEST], [2, 28.939091, 0.11582263], rtol=1e-4)


def test_empty_cell_has_no_mean_and_no_test_is_called_an_average(tmp_path):
    trials = unbalanced().query("condition != 'c2' or frame != 'f1'")
    formula = f"judgment ~ condition * frame + {INTERCEPTS}"
    results = hunchlab.analyze(trials, tmp_path, formula=formula)
    expected = [(2, 257.75193, 1.7451187), (1, 36.61045, 4.3992894), (1, 257.87104, 2.7359718)]
    assert np.allclose(results.anova[F_TEST], expected, rtol=1e-4)
    assert list(results.marginal_means["estimate"].isna()) == [False] * 5 + [True]
    averaged = results.marginal_contrasts.query("held == ''").set_index("level")["p"]
    assert averaged.isna().to_dict() == {"c1": False, "c2": True, "f1": True}
    assert "Some cells are empty" in text_of(results)
    assert "Averaged over" not in text_of(results)


def test_real_judgments_match_r(reference_data, cli, tmp_path):
    """Spicer, Zhu, Chater and Sanborn (2022), Experiment 2."""
    roles = {"participant": "Pt", "item": "QID", "condition": "Boundary", "judgment": "Estimate"}
    cli(
        "analyze",
        reference_data / "spicer2022.anchoringrepulsion.e2.rda",
        *(f"--column={role}={name}" for role, name in roles.items()),
        *("--scale=none", "--factor=Region", "--out", tmp_path),
        f"--formula=judgment ~ condition * Region + {INTERCEPTS}",
    )
    expected = pd.read_csv(reference_data / "spicer2022-exp2.expected.csv", index_col=[0, 1])
    anova = pd.read_csv(tmp_path / "anova.csv", index_col="term")
    assert list(anova.index) == list(expected.loc["anova"].index)
    assert np.allclose(anova[[*F_TEST, "p"]], expected.loc["anova"][[*F_TEST, "p"]], 1e-3, 0)
    means = pd.read_csv(tmp_path / "marginal-means.csv", dtype={"condition": str})
    theirs = expected.loc["marginal-means"].loc[means["condition"] + " " + means["Region"]]
    assert np.allclose(means[["estimate", "se", "df"]], theirs[["estimate", "se", "df2"]], 1e-4)


def test_crossover_is_an_interaction_and_no_effect_of_condition(tmp_path):
    trials = null_factorial(Design(60, 8, {"condition": 2}, {"frame": 2}), 0, item_slope_sd=0)
    # With groups of 30 and 10, an average over people would be mostly the first's simple effect.
    trials = trials.query("frame == 'f0' or participant < 'p020'")
    sign = np.where(trials["condition"].str[1] == trials["frame"].str[1], 1, -1)
    noise = trials["judgment"] - trials.groupby(["condition", "frame"])["judgment"].transform(
        "mean"
    )
    trials = trials.assign(judgment=50 + 5 * sign + noise / 2)
    results = hunchlab.analyze(trials, tmp_path, factors=["frame"])
    significant = results.anova.set_index("term")["p"] < 0.05
    assert (significant["condition"], significant["condition:frame"]) == (False, True)

    means = trials.pivot_table("judgment", ["frame", "participant"], "condition")
    first, second = (means.loc[frame, "c1"] - means.loc[frame, "c0"] for frame in ("f0", "f1"))
    ttests = results.ttests.set_index("term")
    assert ttests.loc["c1", "estimate"] == pytest.approx((first.mean() + second.mean()) / 2)
    sd = np.sqrt((first.var() + second.var()) / 2)
    assert ttests.loc["c1", "d"] == pytest.approx(ttests.loc["c1", "estimate"] / sd)
    welch = stats.ttest_ind(second, first, equal_var=False)
    assert ttests.loc["condition (c1 - c0) by frame (f1 - f0)", "t"] == pytest.approx(welch[0])

    report = text_of(results)
    assert "Averaged over frame, the effect of condition was not significant" in report
    assert "The interaction of condition and frame was significant" in report
    assert "condition: c1 − c0, where frame = f0" in report
    assert "the coefficients were" not in report
    assert (tmp_path / "figures" / "data-interaction.svg").is_file()


def test_one_answer_each_gets_an_ordinary_linear_model():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    trials = unbalanced().drop(columns="item").assign(participant=lambda t: t.index)
    results = hunchlab.analyze(trials, factors=["frame"])
    theirs = anova_lm(ols("judgment ~ C(condition, Sum) * C(frame, Sum)", trials).fit(), typ=3)
    assert results.mixed["formula"][0] == "judgment ~ condition * frame"
    assert np.allclose(results.anova[["f", "p"]], theirs[["F", "PR(>F)"]][1:-1])
    assert set(results.anova["df2"]) == {len(trials) - 6}


@pytest.mark.parametrize(
    ("design", "random"),
    [
        ("2 x 2 within", "(condition * frame | participant) + (condition * frame | item)"),
        (
            "2 between x 3 within",
            "(condition | participant) + (1 | item) + (1 | item:condition) + (1 | item:frame) "
            "+ (1 | item:condition:frame)",
        ),
        (
            "10 conditions",
            "(1 | participant) + (1 | participant:condition) + (1 | item) + (1 | item:condition)",
        ),
        (
            "2 between x 2 crossed, twice",
            "(condition | participant) + (condition * frame | item) + (1 | participant:item)",
        ),
    ],
)
def test_default_model_has_slopes_for_a_few_cells_and_says_when_it_has_not(design, random):
    trials = null_factorial(DESIGNS[design], 0)
    row = hunchlab.analyze(trials, factors=DESIGNS[design].others).mixed.iloc[0]
    assert row["formula"].endswith(f" + {random}")
    assert ("less than maximal" in row["note"]) == (":condition" in random)


@pytest.mark.parametrize("design", ["2 x 2 within", "2 between x 3 within", "10 conditions"])
def test_false_alarms_stay_rare(design):
    """A small version of benchmarks/factorial_calibration.py."""
    tests = pd.concat(p_values(DESIGNS[design], seed) for seed in range(25))
    assert tests["p"].notna().all()
    for _, p in tests.groupby("kind")["p"]:
        assert (p < 0.05).mean() < 0.05 + 3 * np.sqrt(0.05 * 0.95 / min(len(p), 75))


@settings(max_examples=5)
@given(
    st.lists(st.sampled_from(["within", "between", "crossed"]), min_size=2, max_size=3),
    st.integers(0, 1000),
)
def test_any_mix_of_factors_is_tested_whatever_the_baseline(kinds, seed):
    sizes = {"within": {}, "between": {}, "crossed": {}}
    for name, kind in zip(["condition", "frame", "load"], kinds, strict=False):
        sizes[kind][name] = 2
    design = Design(24, 8, **sizes)
    trials = null_factorial(design, seed).sample(frac=0.9, random_state=seed)
    first, second = (
        hunchlab.analyze(trials, factors=design.others, baseline=name) for name in ("c0", "c1")
    )
    assert first.anova["p"].notna().all()
    assert len(first.anova) == 2 ** len(kinds) - 1
    assert np.allclose(first.anova["f"], second.anova["f"], rtol=0.02, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": ["fram"]}, "'fram', which is not a column .*'frame'"),
        ({"factors": ["blank"]}, "empty in every trial"),
        ({"factors": ["item"]}, "item is the item"),
        ({"factors": ["serial"]}, "has 370 levels.*covariate"),
        ({"formula": "judgment ~ condition"}, "no random effect"),
    ],
)
def test_slips_are_refused(options, message):
    with pytest.raises(HunchlabError, match=message):
        hunchlab.analyze(unbalanced().assign(serial=lambda t: t.index, blank=None), **options)


def study_of(factors, repeat=1, **sections):
    """`factors` has each one's assignment and levels."""
    block = {
        "name": "bets",
        "items": [{"name": f"bet{n}", "odds": n * n, "kind": "xy"[n % 2]} for n in range(8)],
        "factors": [name for name, (how, _) in factors.items() if how != "between"],
        "repeat": repeat,
        "questions": [{"name": "judgment", "type": "slider", "text": "{name}?"}],
    }
    declared = {
        name: {"assignment": how, "levels": {level: {} for level in levels}}
        for name, (how, levels) in factors.items()
    }
    text = {"consent": "Do you agree?", "instructions": "Answer."}
    return Study.model_validate(
        {"name": "bets", "title": "Bets", "text": text, "factors": declared, "blocks": [block]}
        | {"recruitment": {"participants": 24}, **sections}
    )


def export(study, folder):
    folder.mkdir()
    trials = hunchlab.simulate(study, 24, seed=1).drop(columns="age", errors="ignore")
    trials.to_csv(folder / "trials.csv", index=False)
    (folder / f"study-{study.version}.toml").write_text(dump_study(study), encoding="utf-8")
    return trials


@pytest.mark.parametrize(
    ("factors", "repeat", "terms"),
    [
        ({"frame": ("within", "ba"), "Time-limit": ("between", "zy")}, 1, 3),
        ({"frame": ("crossed", "ab"), "load": ("within", "xyz")}, 2, 3),
        ({"frame": ("crossed", "abcdef")}, 1, 1),
        ({"frame": ("within", "a"), "load": ("between", "xy")}, 1, 1),
        ({}, 2, 0),
    ],
)
def test_studys_own_factors_need_no_flags_and_its_plan_holds_the_model(
    tmp_path, factors, repeat, terms
):
    study = study_of(factors, repeat)
    plan = hunchlab.freeze(study, tmp_path / "plan.toml", workspace=tmp_path)
    export(study, tmp_path / "export")
    results = hunchlab.analyze(tmp_path / "export", plan=plan.path)
    assert results.deviations.empty
    assert results.mixed["formula"][0] == plan.plan.contents.default_formula
    assert list(results.anova["status"]) == ["planned"] * terms
    assert results.marginal_means["se"].notna().all()
    for name, (_, levels) in factors.items():
        assert len(levels) == 1 or "".join(results.marginal_means[name].unique()) == levels


def test_plan_that_holds_no_formula_keeps_its_slopes_for_many_conditions(tmp_path):
    study = study_of({"condition": ("between", "abcde")})
    contents = hunchlab.freeze(study, tmp_path / "new.toml", workspace=tmp_path).plan.contents
    write_plan(seal(contents.model_copy(update={"default_formula": None})).text, tmp_path / "old")
    results = hunchlab.analyze(hunchlab.simulate(study, 24), study=study, plan=tmp_path / "old")
    assert "item:condition" in contents.default_formula
    assert results.mixed["formula"][0].endswith("(condition | item)")
    assert results.deviations.empty


def test_covariates_come_from_participants_answers_and_items_fields(tmp_path):
    trials = export(study_of({"condition": ("within", "ab")}), tmp_path / "export")
    people = trials[["participant", "version", "simulated", "finished"]].drop_duplicates()
    people["age"] = [None, *range(20, 43)]
    people[::-1].to_csv(tmp_path / "export" / "participants.csv", index=False)
    items = pd.DataFrame(
        {"item": [f"bet{n}" for n in range(8)], "rarity": [3, 1, 4, 1, 5, 9, 2, 6]}
    )
    items.to_csv(tmp_path / "export" / "items.csv", index=False)
    formula = f"judgment ~ condition * kind + age + odds + rarity + {INTERCEPTS}"
    ours = hunchlab.analyze(tmp_path / "export", formula=formula).mixed

    items = items.assign(odds=items.index**2, kind=list("xy") * 4)
    plain = trials[["participant", "item", "condition", "judgment"]].merge(items)
    expected = hunchlab.analyze(plain.merge(people[["participant", "age"]]), formula=formula).mixed
    assert ours["trials"][0] == 23 * 8
    assert np.allclose(ours[["estimate", "se"]], expected[["estimate", "se"]], rtol=1e-4)
