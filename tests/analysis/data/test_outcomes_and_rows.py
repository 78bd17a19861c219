"""Any number can be the outcome, and any rows the data: by flag, in Python or in the plan."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import hunchlab
from harness.judgments import made_up_trials
from hunchlab.analysis.data.loading import read_datasets
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.cli import main
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study

TRIALS = made_up_trials(8).assign(
    price=lambda t: 20 * t["judgment"] + 150, wave=lambda t: 1 + t.index // 36
)
QUESTIONS = [
    {"name": "guess", "type": "slider", "text": "{name}?", "deadline_ms": 9000},
    {"name": "price", "type": "number", "text": "{verb} {name}?", "min": 1, "max": 900},
]


def study_of(**plan):
    levels = {"buy": {"verb": "Buy"}, "sell": {"verb": "Sell"}}
    items = [{"name": name} for name in "abcd"]
    block = {"name": "goods", "items": items, "factors": ["role"], "questions": QUESTIONS}
    return Study.model_validate(
        {"name": "goods", "title": "Goods", "blocks": [block], "analysis": plan}
        | {"text": {"consent": "Agreed?", "instructions": "You have {deadline}."}}
        | {"factors": {"role": {"assignment": "within", "levels": levels}}}
    )


def read(data, **options):
    return read_datasets(data, ReadingOptions(**options))[0]


def test_flags_give_scipys_test_of_the_logarithms_in_those_rows(tmp_path):
    TRIALS.to_csv(tmp_path / "data.csv", index=False)
    flags = ["--outcome=Price", "--scale=none", "--transform=log", "--where=wave=2"]
    command = ["analyze", str(tmp_path / "data.csv"), *flags, f"--out={tmp_path / 'out'}"]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    late = TRIALS.query("wave == 2")
    means = np.log(late["price"]).groupby([late["participant"], late["condition"]]).mean().unstack()
    ours = pd.read_csv(tmp_path / "out" / "ttests.csv").set_index("term").loc["typical"]
    assert ours["t"] == pytest.approx(stats.ttest_rel(means["typical"], means["packed"]).statistic)
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "log(price)" in report
    assert "Only the rows where wave is" in report


def test_judgment_may_be_a_covariate_of_another_outcome():
    dataset = read(TRIALS, outcome="price", formula="price ~ judgment + (1 | participant)")
    assert dataset.plan.formula.startswith("price ~ judgment")
    assert list(dataset.answers["judgment"]) == list(TRIALS["judgment"])


def test_stated_scale_admits_proportions_and_refuses_what_is_off_it():
    assert not read(TRIALS.assign(judgment=TRIALS["judgment"] / 100), scale=(0, 1)).notes
    with pytest.raises(HunchlabError, match="off the scale of 0 to 1"):
        read(TRIALS, scale="0,1")


def test_code_for_a_missing_answer_is_not_averaged_in_for_want_of_a_scale():
    coded = TRIALS.assign(price=TRIALS["price"].mask(TRIALS.index == 3, -99))
    with pytest.raises(HunchlabError, match="row 3: price is '-99', which looks like a code"):
        read(coded, outcome="price")
    assert read(coded, outcome="price", scale="-100,inf").answers["price"].min() == -99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"judgment": "price"}}, "right range with --scale"),
        ({"outcome": "cost"}, "no column 'cost'"),
        ({"outcome": "price", "columns": {"judgment": "price"}}, "Give one"),
        ({"outcome": "condition"}, "is taken as the judgment, so none is left"),
        ({"scale": "1,0"}, "lowest and highest"),
        ({"scale": "0-1"}, "lowest and highest"),
        ({"transform": "sqrt"}, "Use log, log1p or none"),
        ({"outcome": "zero", "transform": "log"}, "Use the transform log1p"),
        ({"where": {"wave": 3}}, "no row left where wave is '3'. It has: '1', '2'"),
        ({"where": {"week": 1}}, "no column 'week' to choose rows by"),
        ({"where": {"condition": ["packed", "typcal"]}}, "where condition is 'typcal'"),
    ],
)
def test_slip_is_named(options, message):
    with pytest.raises(HunchlabError, match=message):
        read(TRIALS.assign(zero=TRIALS.index), **options)


@pytest.mark.parametrize(
    ("cells", "value", "kept"),
    [
        (["1", "1.0", "2"], 1, 2),
        (["07", "7", "70"], 7, 1),
        (["TRUE", "True", "FALSE"], True, 2),
        (["Main", "main", "practice"], "main", 2),
        (["A", "a", "b"], "a", 1),
        (["", "x", "x"], "", 1),
    ],
)
def test_where_matches_a_value_however_it_is_spelt(cells, value, kept):
    assert len(read(TRIALS[:3].assign(part=cells), where={"part": value}).trials) == kept


def test_plan_names_the_outcome_and_leaves_what_participants_see_alone():
    plain = study_of()
    planned = study_of(outcome="price", transform="log", where={"item": ["a", "b"]})
    assert (planned.version, planned.pages) == (plain.version, plain.pages)
    trials = hunchlab.simulate(planned, 6, seed=1)
    expected = np.log(trials["price"][trials["item"].isin(["a", "b"])])
    flags = {"outcome": "price", "transform": "log", "where": {"item": ["a", "b"]}}
    for dataset in (read(trials, study=planned), read(trials, study=plain, **flags)):
        assert list(dataset.answers["price"]) == pytest.approx(list(expected))
    assert read(trials, study=planned, outcome="guess").variables.scale == (0, 100)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"outcome": "prise"}, "Did you mean 'price'"),
        ({"where": {"rol": "buy"}}, "Did you mean 'role'"),
        ({"transform": "log"}, "has no value at 0, which guess allows"),
        ({"scale": [1, 0]}, "analysis.scale needs the lowest and the highest"),
    ],
)
def test_plan_that_could_not_run_is_refused_before_any_data(plan, message):
    with pytest.raises(HunchlabError, match=message):
        study_of().revised(analysis=plan)


def test_model_is_not_fitted_to_response_times():
    trials = hunchlab.simulate("exp1", 4, seed=1).assign(rt_ms=lambda t: 900 + t.index)
    results = hunchlab.analyze(trials, outcome="rt_ms")
    assert results.means["mean"].min() > 900
    assert results.means["prediction"].isna().all()
    assert any("not fitted to this outcome" in note for note in results.notes)
