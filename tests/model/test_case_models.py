"""The case studies as models of their templates, against published values and plain simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hunchlab
from hunchlab.analysis.simulation.shares import whole_amounts
from hunchlab.analysis.study_model import model_of, stimuli_of, with_model
from hunchlab.experiments.loading import study_templates
from hunchlab.experiments.responses.allocate import Allocate
from hunchlab.model.cases import everyday

GAME, TOTALS, BEAMS = (
    hunchlab.load_study(study_templates()[name])
    for name in ("reference-game", "everyday", "balance-beam")
)


def predicted(study, **settings):
    table = hunchlab.predict(with_model(study, **settings))
    return table.groupby(["item", "condition"])["prediction"].mean()


# Marcus and Davis (2013): the middle and right objects are twice as salient as the left one.
@pytest.mark.parametrize(
    ("rules", "bet"), [({}, 42.86), ({"listener": "maximise"}, 0), ({"speaker": "maximise"}, 100)]
)
def test_the_decision_rules_move_the_bet_on_the_left_object_as_published(rules, bet):
    bets = predicted(GAME, salience=np.log(2) / np.log(1.5), lapse=0, **rules)
    assert bets["set-a", "salience"] == pytest.approx(20)
    assert bets["set-a", "listener"] == pytest.approx(bet, abs=0.01)


def test_a_power_law_gives_its_closed_forms_under_each_decision_rule():
    median = predicted(TOTALS, exponent=2)["poem", "middle"]
    drawn = predicted(TOTALS, exponent=2, decision="sample")["poem", "middle"]
    assert [median, drawn] == pytest.approx([np.log(12 * 2**0.5), np.log(12) + 1 / 2], abs=1e-3)


@pytest.mark.parametrize("law", ["end_weighted", "front_loaded"])
def test_the_coarse_grid_of_a_fit_agrees_with_the_fine_one(law):
    totals = np.exp(predicted(TOTALS, observation=law))
    for item, part, prior in (
        ("life", 61, everyday.gaussian(80, 15)),
        ("office", 7, everyday.erlang(6)),
    ):
        fine = everyday.predict_total(part, prior, law=getattr(everyday, law)(3))
        assert totals[item, "middle"] == pytest.approx(fine, rel=1e-3)


def test_draws_from_the_posterior_average_to_their_prediction():
    model, stimuli = model_of(with_model(TOTALS, decision="sample")), stimuli_of(TOTALS)
    asked = np.tile(np.arange(len(stimuli)), (4000, 1))
    answers = model.simulate(stimuli, asked, np.random.default_rng(0))
    errors = (answers.mean(axis=0) - model.predict(stimuli)) / answers.std(axis=0) * 4000**0.5
    assert np.abs(errors).max() < 4


def test_the_beam_agrees_with_noisy_perception_drawn_directly():
    model, stimuli = model_of(with_model(BEAMS, lapse=0)), stimuli_of(BEAMS)
    rng, names = np.random.default_rng(0), "left_distance left_weight right_distance right_weight"
    for stimulus, chances in zip(stimuli, model.predict(stimuli), strict=True):
        seen = rng.normal([float(stimulus.fields[n]) for n in names.split()], 0.4, (40_000, 4))
        ratios = np.log(seen[(seen > 0).all(axis=1)]) @ [1, 1, -1, -1]
        drawn = [(ratios > 0.05).mean(), (abs(ratios) <= 0.05).mean(), (ratios < -0.05).mean()]
        assert chances == pytest.approx(drawn, abs=0.01)


def test_without_noise_every_key_of_the_beams_is_met():
    assert predicted(BEAMS, noise=0, lapse=0).tolist() == [1] * 10


def test_any_option_can_be_the_outcome_but_a_time_cannot():
    trials = hunchlab.simulate(GAME, 90)
    assert (trials.filter(regex="^judgment_(left|middle|right)$").dropna().sum(axis=1) == 100).all()
    study = GAME.revised(analysis={"tests": []})
    means = hunchlab.analyze(trials, study=study, outcome="judgment_right").findings[0].items
    assert means["prediction"].to_numpy() == pytest.approx(means["mean"].to_numpy(), abs=10)
    timed = hunchlab.analyze(trials, study=study, outcome="rt_ms")
    assert timed.findings[0].fit is None
    assert "The model predicts judgment_left" in " ".join(timed.notes)


@pytest.mark.parametrize(
    ("study", "sections", "message"),
    [
        (BEAMS, {"model": {"name": "reference_game"}}, "the model answers with an allocation"),
        (GAME, {"model": {"name": "scenes"}}, "the model answers with a number"),
        (TOTALS, {"model": {"name": "everyday"}}, "model.priors lacks the item 'takings'"),
        (TOTALS, {"analysis": {}}, 'analysis.transform is "none".*Set it to "log"'),
    ],
)
def test_a_model_that_does_not_suit_its_study_says_why(study, sections, message):
    with pytest.raises(hunchlab.HunchlabError, match=message):
        hunchlab.predict(study.revised(**sections))


def test_totals_are_simulated_alike_without_the_plan_which_bots_are_not_sent():
    planned, bare = (hunchlab.simulate(s, 5) for s in (TOTALS, TOTALS.revised(analysis={})))
    assert bare["judgment"].tolist() == planned["judgment"].tolist()


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3).filter(lambda x: sum(x) > 1e-6), st.data())
def test_rounded_shares_keep_the_total_and_stay_within_one(shares, data):
    total = data.draw(st.integers(1, 10**9))
    question = Allocate(name="q", type="allocate", text="?", options=[*"abc"], total=total)
    (amounts,) = whole_amounts(np.array([shares]), question)
    assert amounts.sum() == total
    assert amounts == pytest.approx(total * np.array(shares) / sum(shares), abs=1)
