"""Stored answers are from R 4.2.2, lme4 1.1.31 and lmerTest 3.1.3 (optimizer = "bobyqa")."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.judgments import made_up_trials, unbalanced_trials
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.data.formula import parse_formula
from hunchlab.analysis.stats import likelihood, mixed
from hunchlab.analysis.stats.coding import code
from hunchlab.analysis.stats.default_model import default_model
from hunchlab.analysis.stats.mixed import fit_mixed
from hunchlab.errors import HunchlabError

MAXIMAL = "judgment ~ condition + (condition | participant) + (condition | item)"
# term: estimate, standard error, degrees of freedom
FROM_R = {
    MAXIMAL: {
        "(Intercept)": (52.066984, 3.576514, 17.88188),
        "atypical": (-11.902703, 3.355403, 14.64608),
        "typical": (3.281441, 2.611137, 12.26276),
    },
    "sqrt(judgment) ~ condition * log(rt_ms) + (1 | participant) + (1 | item)": {
        "typical": (-1.572656694, 2.9696917, 300.3077),
        "log(rt_ms)": (-0.063698374, 0.2554900, 300.2412),
        "typical:log(rt_ms)": (0.245366603, 0.3803412, 300.2742),
    },
    "judgment ~ condition + scale(rt_ms) + (scale(rt_ms) || participant) + (1 | item/condition)": {
        "atypical": (-11.7973570, 2.7008998, 19.58011),
        "scale(rt_ms)": (0.5045934, 0.6350583, 276.33947),
    },
    "judgment ~ 0 + condition + condition:I(rt_ms/1000) + (1 | participant)": {
        "packed": (50.5324109, 3.653474, 312.1976),
        "packed:I(rt_ms / 1000)": (0.3111244, 1.172749, 309.0410),
    },
}


def fit(trials, formula=None):
    answers = make_dataset(trials).answers
    return fit_mixed(answers, parse_formula(formula) if formula else default_model(answers).formula)


def table_of(trials, formula=None):
    return fit(trials, formula).coefficients().set_index("term")


@pytest.mark.parametrize("formula", FROM_R)
def test_fit_agrees_with_lmertest(formula):
    table = table_of(unbalanced_trials(), formula)
    for term, expected in FROM_R[formula].items():
        assert list(table.loc[term, ["estimate", "se", "df"]]) == pytest.approx(expected, rel=1e-4)


def test_variances_and_p_values_agree_with_lmertest():
    model = fit(unbalanced_trials())
    sds = [11.6505, 9.5236, 6.1861, 10.0649, 9.2139, 6.8986, 10.0673]
    assert list(model.variances()["sd"]) == pytest.approx(sds, rel=1e-4)
    table = model.coefficients()
    assert list(table["p"][1:]) == pytest.approx([3.022568e-03, 2.322702e-01], rel=1e-3)
    assert not table["singular"].any()


def test_singular_fit_is_kept_with_a_note():
    row = table_of(made_up_trials(seed=3, item_sd=6)).loc["typical"]
    assert [row["estimate"], row["se"], row["df"]] == pytest.approx(
        [7.426151, 1.395230, 19.56172], rel=1e-3
    )
    assert row["formula"] == MAXIMAL
    assert row["singular"]
    assert "singular" in row["note"]


@pytest.mark.filterwarnings("ignore:::statsmodels")
def test_intercept_model_agrees_with_statsmodels():
    from statsmodels.formula.api import mixedlm

    trials = unbalanced_trials()
    theirs = mixedlm("judgment ~ C(condition, Treatment('packed'))", trials, groups="participant")
    theirs = theirs.fit()
    ours = table_of(trials, "judgment ~ condition + (1 | participant)")
    assert list(ours["estimate"]) == pytest.approx(list(theirs.fe_params), rel=1e-4)
    assert list(ours["se"]) == pytest.approx(list(theirs.bse_fe), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "random"),
    [
        (lambda t: t, "(condition | participant) + (condition | item)"),
        (lambda t: t.groupby("participant").head(3), "(1 | participant) + (condition | item)"),
        (lambda t: made_up_trials(between=True), "(1 | participant) + (condition | item)"),
        (lambda t: t.assign(item=t.item + t.condition), "(condition | participant) + (1 | item)"),
        (lambda t: t.assign(item="only"), "(condition | participant)"),
        (lambda t: t.drop(columns="item"), "(condition | participant)"),
    ],
)
def test_default_formula_has_the_slopes_that_the_design_identifies(change, random):
    answers = make_dataset(change(made_up_trials())).answers
    assert str(default_model(answers).formula) == f"judgment ~ condition + {random}"


@pytest.mark.parametrize(
    ("most_parameters", "random", "changes"),
    [
        (8, "(1 | participant) + (1 | participant:condition) + (condition | item)", 1),
        (4, "(1 | participant) + (1 | participant:condition) + (1 | item/condition)", 2),
        (3, "(1 | participant) + (1 | item/condition)", 3),
        (2, "(1 | participant) + (1 | item)", 4),
    ],
)
def test_slopes_go_in_turn_when_the_search_stops_short(
    monkeypatch, most_parameters, random, changes
):
    def cut_short(design, *, reml):
        sizes = [len(block.names) for block in design.random]
        too_many = sum(size * (size + 1) // 2 for size in sizes) > most_parameters
        monkeypatch.setattr(likelihood, "_MAX_STEPS", 1 if too_many else 1000)
        return likelihood.maximise(design, reml=reml)

    monkeypatch.setattr(mixed, "maximise", cut_short)
    row = table_of(unbalanced_trials()).loc["typical"]
    assert row["formula"] == str(parse_formula(f"judgment ~ condition + {random}"))
    assert row["note"].count("did not converge") == changes
    assert row["note"].count("slopes were dropped") == max(changes - 2, 0)
    assert row["p"] == table_of(unbalanced_trials(), row["formula"]).loc["typical", "p"]


def test_model_that_never_converges_is_a_gap(monkeypatch):
    monkeypatch.setattr(likelihood, "_MAX_STEPS", 0)
    table = table_of(unbalanced_trials())
    assert table["p"].isna().all()
    assert "not fitted: it did not converge" in table["note"].iloc[0]


@pytest.mark.parametrize(
    "judgment",
    [
        lambda t: 50,
        lambda t: t["participant"].str[1:].astype(int),
        lambda t: t["condition"].str.len(),
        lambda t: t["condition"].str.len() * t["item"].str[4:].astype(int),
    ],
)
def test_answers_without_error_give_no_test(judgment):
    table = table_of(made_up_trials().assign(judgment=judgment))
    assert list(table.index) == ["(Intercept)", "atypical", "typical"]
    assert table["p"].isna().all()
    assert "not fitted" in table["note"].iloc[0]


def test_flat_likelihood_gives_no_test():
    trials = pd.DataFrame(
        {"participant": list("aabcd"), "condition": list("xyzzx"), "judgment": [0, 30, 70, 90, 45]}
    )
    assert "too few answers" in table_of(trials)["note"].iloc[0]


def test_aliased_term_is_a_gap():
    trials = made_up_trials().assign(copy=lambda t: 2 * t["rt_ms"])
    table = table_of(trials, "judgment ~ rt_ms + copy + (1 | participant)")
    assert table["p"].isna().to_dict() == {"(Intercept)": False, "rt_ms": False, "copy": True}


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([0.01, 0.5, 1000]))
def test_tests_ignore_row_order_and_units(seed, unit):
    trials = made_up_trials(20, seed=seed, item_sd=5, item_slope_sd=4, participant_slope_sd=4)
    changed = trials.sample(frac=1, random_state=seed).assign(judgment=lambda t: t.judgment * unit)
    assert np.allclose(table_of(trials)["p"], table_of(changed)["p"], rtol=1e-2)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("judgment condition", "needs one ~"),
        ("judgment ~ condition + (1 | participant", "brackets"),
        ("judgment ~ condition + 1 | participant", r"as \(effects \| group\)"),
        ("judgment ~ open(item) + (1 | participant)", "not one of the functions"),
        ("judgment ~ (rt_ms).mean + (1 | participant)", "'.' is not a name"),
        ("judgment ~ I(9^9^9) + (1 | participant)", "power must be"),
        ("judgment ~ age + (1 | participant)", "no column 'age'"),
        ("judgment ~ condition * + (1 | participant)", "Cannot use the formula"),
        ("item ~ condition + (1 | participant)", "not a column of numbers"),
        ("log(judgment - 50) ~ condition + (1 | participant)", "undefined"),
        ("judgment ~ factor(rt_ms) + (1 | participant)", "columns; use 1 to 200"),
    ],
)
def test_bad_formula_names_its_fault(formula, message):
    with pytest.raises(HunchlabError, match=message):
        fit(made_up_trials(), formula)


def test_false_alarms_stay_rare_when_the_effect_varies_by_item():
    """A small version of benchmarks/calibration.py, which intercepts alone fail."""
    intercepts = "judgment ~ condition + (1 | participant) + (1 | item)"
    samples = [made_up_trials(30, seed=s, means=(50,) * 3, item_slope_sd=8) for s in range(40)]

    def rate(formula):
        return (pd.concat(table_of(t, formula)["p"].iloc[1:] for t in samples) < 0.05).mean()

    assert rate(None) < 0.13 < rate(intercepts)  # Three standard errors above 5%.


def one_item_per_condition():
    return make_dataset(made_up_trials().assign(item=lambda t: t["condition"])).answers


def test_items_that_are_the_conditions_get_no_effect_of_their_own():
    formula = default_model(one_item_per_condition()).formula
    assert str(formula) == "judgment ~ condition + (condition | participant)"


def test_a_variance_that_the_fixed_effects_absorb_gives_no_standard_error():
    formula = parse_formula("judgment ~ condition + (1 | participant) + (1 | item)")
    table = fit_mixed(one_item_per_condition(), formula).coefficients()
    assert table["se"].isna().all()
    assert "each item has a fixed effect of its own" in table["note"][0]


@pytest.mark.parametrize("levels", [["b", "a b", "T.c"], [10, 2.5], [True, False]])
@pytest.mark.parametrize("terms", ["1", "kind"])
def test_one_factor_is_coded_as_formulaic_codes_it(terms, levels):
    rows = pd.DataFrame({"kind": pd.Categorical(levels[::-1] * 2, levels)})
    (ours, columns), (theirs, expected) = code(terms, rows), code(f"1 + {terms}", rows)
    assert (ours.names, ours.terms, ours.factors) == (theirs.names, theirs.terms, theirs.factors)
    assert np.array_equal(columns, expected)
    for every_level in (False, True):
        found, expected = (each.encode(rows, every_level=every_level) for each in (ours, theirs))
        assert np.array_equal(found, expected)
