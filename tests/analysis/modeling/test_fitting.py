import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hunchlab
from hunchlab.analysis.modeling.predictions import prediction_grid
from hunchlab.analysis.overlay import fit_groups, fit_model, samples_difference
from hunchlab.analysis.report.plots.loss_figure import draw_loss
from hunchlab.analysis.report.plots.style import save_figure
from hunchlab.analysis.study_model import with_model
from hunchlab.errors import HunchlabError
from hunchlab.model.fitting import Totals, nearest_points, resampled_means

EXP1, EXP2, EXP4 = map(hunchlab.load_study, ["exp1", "exp2", "exp4"])


@pytest.fixture(scope="module")
def trials():
    return hunchlab.simulate(EXP1, 60, seed=3)


def noiseless(study, hidden, samples):
    table = hunchlab.predict(study, hidden, samples).rename(columns={"prediction": "judgment"})
    return pd.concat(table.assign(study=study.name, participant=name) for name in "ab")


@pytest.mark.parametrize(("hidden", "samples"), [(6, 230), (3, 170), (2, 110)])
def test_a_thousand_participants_give_back_their_parameters(hidden, samples):
    fit = fit_model(hunchlab.simulate(EXP1, 1_000, seed=1, hidden=hidden, samples=samples), EXP1)
    assert fit.hidden == hidden
    assert fit.samples == pytest.approx(samples, rel=0.15)
    assert fit.samples_low <= fit.samples <= fit.samples_high
    assert fit.r > 0.99
    assert fit.notes == []


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    fits = [fit_model(hunchlab.simulate(EXP1, 60, seed=s), EXP1, n_draws=400) for s in range(200)]
    assert 0.90 <= np.mean([fit.samples_low <= 230 <= fit.samples_high for fit in fits]) <= 0.99


def test_the_fit_is_the_least_squares_point_on_cell_means(trials):
    fit = fit_model(trials, EXP1)
    means = trials.groupby(["item", "condition"]).judgment.mean()
    observed = np.array(
        [means[c.item, c.levels["condition"]] for c in EXP1.timeline.cells], dtype=float
    )
    loss = np.sqrt(((prediction_grid(EXP1) - observed[:, None, None]) ** 2).mean(axis=0))
    np.testing.assert_allclose(fit.loss, loss)
    assert loss[fit.hidden - 1, fit.samples - 1] == loss.min()
    predicted = hunchlab.predict(EXP1, fit.hidden, fit.samples).prediction
    np.testing.assert_allclose(fit.predictions.prediction, predicted)


def test_fitting_on_condition_means_compares_three_numbers(trials):
    fit = fit_model(trials, with_model(EXP1, fit_on="conditions"))
    both = trials.dropna(subset="judgment").merge(fit.predictions, on=["item", "condition"])
    gaps = (both.judgment_x - both.prediction).groupby(both.condition).mean()
    assert fit.rmse == pytest.approx(np.sqrt((gaps**2).mean()))


def test_row_order_and_unanswered_trials_change_nothing(trials):
    unanswered = trials.head(9).assign(participant="other", judgment=np.nan)
    shuffled = pd.concat([trials, unanswered]).sample(frac=1, random_state=0)
    assert fit_model(shuffled, EXP1).row() == fit_model(trials, EXP1).row()


def test_a_joint_fit_uses_the_cells_of_both_studies():
    fit = fit_model(pd.concat([noiseless(s, 4, 321) for s in (EXP1, EXP2)]), [EXP1, EXP2, EXP4])
    assert (fit.study, fit.hidden, fit.samples, fit.n_participants) == ("exp1+exp2", 4, 321, 4)
    assert len(fit.predictions) == 36 + 18


def test_hidden_can_be_held_even_outside_the_grid():
    fit = fit_model(noiseless(EXP2, 12, 90), EXP2, hidden=12)
    assert (fit.hidden, fit.samples, fit.hidden_held, fit.at_edge) == (12, 90, True, False)


@pytest.mark.parametrize(
    ("hidden", "samples", "note"),
    [(4, 3_000, "samples = 1,000"), (14, 200, "hidden = 10"), (1, 200, "hidden = 1 ")],
)
def test_a_fit_on_the_edge_says_so(hidden, samples, note):
    fit = fit_model(noiseless(EXP1, hidden, samples), EXP1)
    assert fit.row()["at_edge"]
    assert any(note in sentence for sentence in fit.notes)


def test_studies_that_differ_in_samples_have_an_interval_without_zero():
    few, many = (
        fit_model(hunchlab.simulate(study, 100, hidden=3, samples=samples), study)
        for study, samples in ((EXP4, 100), (EXP1, 300))
    )
    difference = samples_difference(many, few)
    assert difference.estimate == many.samples - few.samples
    assert 0 < difference.low < 200 < difference.high


def test_groups_of_the_same_people_are_resampled_together(trials):
    fits = fit_groups({"all": trials, "most": trials.iloc[9:]}, EXP1, hidden=6)
    difference = samples_difference(fits["all"], fits["most"])
    alone = fits["all"].samples_high - fits["all"].samples_low
    assert 0 < difference.high - difference.low < alone / 2


def test_one_participant_gives_a_fit_without_an_interval(trials):
    fit = fit_model(trials.head(9), EXP1)
    assert fit.samples_low is fit.hidden_high is samples_difference(fit, fit).low is None
    assert "no interval" in fit.notes[-1]


def test_constant_answers_have_no_correlation(trials):
    assert fit_model(trials.assign(judgment=50), EXP1).r is None


def test_exact_bayes_claims_nothing_about_samples(trials):
    fit = fit_model(trials, with_model(EXP1, sampler="bayes"))
    assert fit.samples_low is None
    assert any("do not depend on the number of samples" in note for note in fit.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"judgment": np.nan}, "no trial has a judgment"),
        ({"judgment": 101}, "from 0 to 100"),
        ({"participant": None}, "have a study, participant"),
        ({"item": "sofa"}, "exp1 has no item 'sofa'"),
        ({"condition": "odd"}, "exp1 has no condition 'odd'"),
        ({"study": "other"}, "'other' cannot be fitted without its study file"),
    ],
)
def test_trials_that_cannot_be_fitted_say_why(trials, change, message):
    with pytest.raises(HunchlabError, match=message):
        fit_model(trials.assign(**change), EXP1)


@given(st.integers(0, 2**32), st.floats(0.01, 20))
def test_the_shortcut_finds_each_draws_least_squares_point(seed, noise):
    rng = np.random.default_rng(seed)
    grid = prediction_grid(EXP2).reshape(18, -1)[:, ::7]
    best = int(rng.integers(grid.shape[1]))
    draws = grid[:, best] + rng.normal(0, noise, (20, 18))
    errors = ((grid[None] - draws[:, :, None]) ** 2).sum(axis=1)
    found = errors[range(20), nearest_points(grid, draws, best)]
    np.testing.assert_allclose(found, errors.min(axis=1), rtol=1e-5)


def test_resampling_gives_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).normal(size=(400, 1))
    draws = resampled_means(
        Totals(3 * values, np.full((400, 1), 3.0)), 8_000, np.random.default_rng(1)
    )
    assert draws.std() == pytest.approx(values.std() / 20, rel=0.04)


def test_the_loss_figure_marks_the_best_fit(trials, tmp_path):
    fit = fit_model(trials, EXP1)
    figure = draw_loss(fit)
    assert figure.axes[0].lines[-1].get_xydata().tolist() == [[fit.samples, fit.hidden]]
    assert save_figure(figure, tmp_path, "loss").stat().st_size < 200_000
