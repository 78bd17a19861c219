"""`recover`."""

import pandas as pd
import pytest

import hunchlab
from harness.events import weather
from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import study_templates
from tests.support.installs import ROOT

WEATHER = hunchlab.load_study(study_templates()["weather"])
MODELS = ["relative_frequency", "noise", "bayesian_sampler", "mcmc", "sequential_sampler"]


def test_each_model_wins_on_its_own_data_and_its_parameters_come_back():
    # So few people are enough only if little response noise hides their counts.
    found = hunchlab.recover(WEATHER, 3, settings={"max_samples": 12, "response_sd": 2.0}, jobs=1)
    table = found.confusion
    assert table.query("wins")[["true_model", "model"]].values.tolist() == [[m, m] for m in MODELS]
    assert table.groupby("true_model")["share_best"].sum().tolist() == pytest.approx([1] * 5)
    beliefs = found.parameters.query("parameter == 'beliefs'")
    assert beliefs["estimates"].tolist() == [18] * 5
    assert beliefs["rank_correlation"].min() > 0.6
    assert 0.01 < beliefs["median_absolute_error"].mean() < 0.12
    assert found.parameters["coverage"].mean() > 0.8


def test_models_that_a_design_cannot_tell_apart_are_named(tmp_path):
    """Without conditionals, the two models have the same means."""
    table = WEATHER.model_dump(exclude_unset=True)
    levels = table["factors"]["query"]["levels"]
    table["factors"]["query"]["levels"] = {k: v for k, v in levels.items() if "g" not in k}
    study, models = WEATHER.revised(factors=table["factors"]), ["noise", "bayesian_sampler"]
    found = hunchlab.recover(study, 4, tmp_path, models=models, on="means")
    assert found.not_told_apart == [tuple(models), tuple(models[::-1])]
    assert "does not tell it from bayesian_sampler" in found.report.read_text("utf-8")


def test_people_take_the_parameters_of_an_earlier_fit(tmp_path):
    trials = hunchlab.simulate(weather(name="noise"), 2)
    earlier = hunchlab.fit(trials, study=WEATHER, models="noise", folds=0)
    earlier.fits.to_csv(tmp_path / "model-fits.csv", index=False)
    found = hunchlab.recover(WEATHER, 2, models="noise", like=tmp_path)
    fitted = [each.fit.values for each in earlier.studies[0].fits]
    assert all(own in map(pytest.approx, fitted) for own in found.truths["noise"].values())
    again = hunchlab.recover(WEATHER, 2, models="noise", like=earlier)
    pd.testing.assert_frame_equal(again.estimates, found.estimates)
    wider = hunchlab.recover(WEATHER, 2, models="noise", like=earlier, lapse="fit")
    assert "lacks noise’s lapse" in wider.notes[-1]
    with pytest.raises(HunchlabError, match="The earlier fit has no mcmc"):
        hunchlab.recover(WEATHER, 2, models="mcmc", like=earlier)


def test_a_model_file_is_recovered_in_its_own_template(cli, tmp_path):
    lab, model = ["--workspace", tmp_path], ROOT / "docs" / "examples" / "updating.py"
    cli("init", tmp_path)
    cli(*lab, "new", "balls", "--from", "urns")
    said = cli(*lab, "recover", "balls", "--participants", 6, "--model", model, "--out", tmp_path)
    assert "(simulated data)" in said.output
    table = pd.read_csv(tmp_path / "recovery-parameters.csv", index_col="parameter")
    assert table.loc["evidence_weight", "median_absolute_error"] < 0.25
    assert table["simulated"].all()
    assert (tmp_path / "figures" / "balls-recovered-updating.svg").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": 1}, "participants is 1"),
        ({"participants": 10**6}, "Use 2 to 10,000"),
        ({"models": "noisy"}, "Did you mean 'noise'"),
        ({"study": "exp1", "models": "noise"}, "noise needs events"),
        ({"like": ROOT / "README.md"}, "is not a model-fits.csv"),
        ({"like": ROOT / "docs"}, "is not a model-fits.csv"),
    ],
)
def test_a_slip_is_explained(options, message):
    with pytest.raises(HunchlabError, match=message):
        hunchlab.recover(**{"study": WEATHER} | options)
