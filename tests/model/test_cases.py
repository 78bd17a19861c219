import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hunchlab.model.cases import everyday
from hunchlab.model.cases.balance_beam import Beam, chance_wrong, flip_noise
from hunchlab.model.cases.reference_game import MAXIMISE, listener_bets
from hunchlab.model.cases.squeaky_balls import all_squeak
from hunchlab.model.errors import ModelError

FACES = {"bare": ["face"], "glasses": ["face", "glasses"], "hat": ["face", "glasses", "hat"]}


def test_listener_reads_a_word_as_excluding_the_object_with_a_better_one():
    # P(glasses | glasses) = (1/2) / (1/3 + 1/2) = 3/5, and P(glasses | hat) = 3/11.
    assert listener_bets(FACES, "glasses") == pytest.approx(
        {"bare": 0, "glasses": 11 / 16, "hat": 5 / 16}
    )
    assert listener_bets(FACES, "glasses", speaker=MAXIMISE)["glasses"] == 1


def test_a_maximising_listener_splits_a_tie():
    twins = {"a": ["red"], "b": ["red"], "mute": []}
    assert listener_bets(twins, "red", listener=MAXIMISE) == {"a": 0.5, "b": 0.5, "mute": 0}


@given(st.floats(0.01, 1), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_two_strategies_follow_the_supplements_closed_form(z, p, q):
    expected = p * z**3 / (p * z**3 + (1 - p) * q * z**3 + (1 - p) * (1 - q))
    assert all_squeak(z, {"any": q, "squeaky": 1 - q}, prior=p) == pytest.approx(expected)


def test_without_the_squeaky_strategy_the_box_says_nothing():
    assert all_squeak(0.1, {"any": 1, "blue": 3}, prior=0.3) == pytest.approx(0.3)


def test_small_noise_on_the_beam_matches_the_gaussian_closed_form():
    # With the cut-off 20 SDs away, the torque difference 3a - 4b is N(1, (5 SD)^2).
    wrong = chance_wrong(Beam(3, 2, 3, 4), distance_sd=0.1, weight_sd=0)
    assert wrong == pytest.approx(stats.norm.cdf(-1 / 0.5), rel=2e-3)


@pytest.mark.parametrize("sds", [(1, 0.5), (19, 10), (0, 2)])
def test_beam_agrees_with_sampling(sds):
    rng, n = np.random.default_rng(0), 200_000

    def seen(true, sd):
        draws = rng.normal(true, sd, 3 * n)
        return draws[draws > 0][:n]

    sampled = np.mean(seen(3, sds[0]) * seen(3, sds[1]) < seen(1, sds[0]) * seen(4, sds[1]))
    exact = chance_wrong(Beam(3, 1, 3, 4), distance_sd=sds[0], weight_sd=sds[1])
    assert exact == pytest.approx(sampled, abs=4 * math.sqrt(0.25 / n))


def test_no_noise_flips_a_beam_on_which_both_cues_agree():
    assert math.isnan(flip_noise(Beam(3, 1, 3, 1), "distance"))


@given(st.floats(0.01, 1e6), st.floats(0.3, 6), st.floats(1, 5))
def test_power_law_prior_multiplies_the_part(part, exponent, power):
    prior = everyday.power_law(exponent)
    assert everyday.predict_total(part, prior) == pytest.approx(part * 2 ** (1 / exponent))
    late = everyday.predict_total(part, prior, law=everyday.end_weighted(power))
    assert late == pytest.approx(part * 2 ** (1 / (exponent + power - 1)))


def test_other_closed_forms_of_everyday_prediction():
    assert everyday.predict_total(15, everyday.erlang(9)) == pytest.approx(15 + 9 * math.log(2))
    assert everyday.predict_total(5, everyday.gaussian(75, 0.5)) == pytest.approx(75, abs=0.01)
    front_loaded = everyday.predict_total(7, everyday.power_law(1), law=everyday.front_loaded(3))
    assert front_loaded == pytest.approx(7 / (1 - 2**-3))


def test_a_table_prior_weighs_each_total_by_the_chance_of_that_part():
    poems = {4: 100, 10: 2, 40: 7}
    assert everyday.predict_total(5, poems) == 10  # 2/10 outweighs 7/40.
    assert everyday.predict_total(5, poems | {40: 9}) == 40
    assert everyday.predict_total(5, poems | {40: 9}, law=everyday.end_weighted(2)) == 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: listener_bets(FACES, "beard"), "No object fits"),
        (lambda: listener_bets(FACES, "hat", salience={"hat": 1}), "every object"),
        (lambda: all_squeak(0.5, {"yellow": 1}), "any, squeaky, blue"),
        (lambda: chance_wrong(Beam(1, 2, 2, 1), distance_sd=1, weight_sd=1), "balances"),
        (lambda: everyday.predict_total(50, {10: 1}), "no total of 50"),
        (lambda: everyday.predict_total(5, everyday.power_law(0.001)), "too heavy"),
    ],
)
def test_a_question_without_an_answer_says_why(call, message):
    with pytest.raises(ModelError, match=message):
        call()
