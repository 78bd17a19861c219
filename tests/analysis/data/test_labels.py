"""Which labels are one, which are missing, and which comes first."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hunchlab
from harness.judgments import CONDITIONS, made_up_trials
from hunchlab.errors import HunchlabError

TRIALS = made_up_trials(6)
EXP1 = hunchlab.load_study("exp1").revised(model=None, analysis={"tests": ["contrasts"]})


def named(*conditions, trials=TRIALS):
    return trials.assign(
        condition=trials["condition"].map(dict(zip(CONDITIONS, conditions, strict=True)))
    )


def with_conditions(*names):
    wordings = dict(zip(names, EXP1.model_dump()["conditions"].values(), strict=True))
    return EXP1.revised(conditions=wordings, practice=None, simulation={})


@pytest.mark.parametrize(
    "pair", [("P(A|B)", "P(A|b)"), ("AA", "Aa"), ("mAb", "MAB"), ("10²", "102"), ("Maße", "Masse")]
)
def test_labels_whose_difference_may_matter_are_not_merged(pair):
    with pytest.raises(HunchlabError, match=r"condition has .* may or may not mean"):
        hunchlab.analyze(named("base", *pair, trials=made_up_trials(6, between=True)))


def test_case_that_varies_within_everyone_is_taken_for_a_factor():
    with pytest.raises(HunchlabError, match="may or may not mean"):
        hunchlab.analyze(named("base", "word", "WORD"))


@pytest.mark.parametrize("column", ["item", "study", "allele"])
def test_other_columns_are_held_to_the_same_rule(column):
    trials = TRIALS.assign(**{column: ["A", "a"] * 27})
    with pytest.raises(HunchlabError, match=f"{column} has 'A', which may or may not mean 'a'"):
        hunchlab.analyze(trials, formula=f"judgment ~ condition + (1 | {column})")


def test_every_merge_is_reported():
    trials = TRIALS.assign(site="north")
    trials.loc[[1, 4], ["condition", "site"]] = "Typical", "North."
    notes = " ".join(hunchlab.analyze(trials, formula="judgment ~ condition + (1 | site)").notes)
    assert "'Typical' as 'typical' (2)" in notes
    assert "'North.' as 'north' (2)" in notes


def test_study_may_declare_conditions_that_differ_in_case_alone():
    study = with_conditions("b", "A", "a")
    results = hunchlab.analyze(named("b", "A", "a"), study=study, baseline="A")
    assert list(results.ttests["term"]) == ["b", "a"]


@pytest.mark.parametrize("column", ["participant", "condition", "item", "study"])
@pytest.mark.parametrize(("name", "mark"), [("r.csv", "NA"), ("r.xlsx", "NA"), ("a.csv", "#REF!")])
def test_mark_for_a_missing_value_is_no_label(tmp_path, column, name, mark):
    trials = TRIALS.assign(study="mine")
    trials.loc[3, column] = mark
    (trials.to_csv if name.endswith("csv") else trials.to_excel)(tmp_path / name, index=False)
    with pytest.raises(HunchlabError, match=f"row 5: {column} is {mark}, which marks a missing"):
        hunchlab.analyze(tmp_path / name)


def test_na_is_a_label_in_quotes_or_if_the_study_has_it(tmp_path):
    trials, path = named("base", "NA", "PA"), tmp_path / "affect.csv"
    trials.to_csv(path, quoting=csv.QUOTE_NONNUMERIC)
    assert list(hunchlab.analyze(path).ttests["term"]) == ["NA", "PA"]
    trials.to_csv(path)
    study = with_conditions("base", "NA", "PA")
    assert list(hunchlab.analyze(path, study=study).ttests["term"]) == ["NA", "PA"]


def test_na_is_no_level_of_a_formulas_factor(tmp_path):
    TRIALS.assign(hand=["left", "right", None] * 18).to_csv(tmp_path / "r.csv", na_rep="NA")
    mixed = hunchlab.analyze(tmp_path / "r.csv", formula="judgment ~ hand + (1 | item)").mixed
    assert list(mixed["term"]) == ["(Intercept)", "hand[right]"]
    assert list(mixed["trials"]) == [36, 36]


@pytest.mark.parametrize(
    "order", [("5", "10", "20"), ("0,25", "0,5", "1"), ("500 ms", "1,000 ms", "1,500 ms")]
)
def test_baseline_is_the_smallest_number(order):
    assert tuple(hunchlab.analyze(named(*reversed(order))).means["condition"]) == order


@settings(max_examples=10)
@given(
    st.sets(st.integers(-2000, 2000), min_size=3, max_size=3),
    st.sampled_from(["{:g}", "{:g}%", "dose {:g}"]),
)
def test_numbered_conditions_come_in_order_of_size(numbers, form):
    order = [form.format(number / 4) for number in sorted(numbers)]
    trials = named(*reversed(order)).drop(columns="item")
    assert list(hunchlab.analyze(trials).means["condition"]) == order


def test_factors_reference_level_is_the_smallest_too():
    trials = TRIALS.assign(block=["b2", "b10"] * 27)
    mixed = hunchlab.analyze(trials, formula="judgment ~ block + (1 | participant)").mixed
    assert list(mixed["term"]) == ["(Intercept)", "block[b10]"]
