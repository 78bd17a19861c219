"""The disease network: exact chains against its samplers, and both against the posterior."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hunchlab
from hunchlab.model.chains import (
    Query,
    Term,
    expected_judgments,
    expected_sums,
    sample_judgments,
    start_distributions,
)
from hunchlab.model.crowd import crowd_errors
from hunchlab.model.errors import ModelError
from hunchlab.model.network import Network, NetworkSpace
from hunchlab.model.options import Options
from hunchlab.model.parallel import Kernel, run_kernel
from tests.support.sampling import MAX_STANDARD_ERRORS, agrees

PAPER = hunchlab.load_network()
ATYPICAL = Query(PAPER.positions(["gastroenteritis", "stomach cancer"]))
CHAINS = ["mcmc_global", "mcmc_local"]
STOPS = np.array([1, 2, 3, 20, 101])


def gut(sampler="mcmc_local", focal="any", **options):
    symptoms, diseases = ["fever", "nausea", "fatigue"], PAPER.cluster("gastrointestinal")
    return NetworkSpace(PAPER, symptoms, diseases, focal, Options(sampler, **options))


def random_space(n_diseases, sampler="mcmc_local", focal="any", *, seed=0, n_symptoms=3):
    rng, diseases = np.random.default_rng(seed), tuple(f"d{i}" for i in range(n_diseases))
    network = Network(
        diseases,
        clusters=tuple("abc"[i % 3] for i in range(n_diseases)),
        symptoms=("x", "y", "z"),
        priors=rng.uniform(0.1, 0.5, n_diseases),
        causes=rng.random((3, n_diseases)) * (rng.random((3, n_diseases)) < 0.5),
        base=0.05,
    )
    asked = diseases[::-5] if focal == "any" else diseases[::-1][: n_diseases * 3 // 4 + 1]
    return NetworkSpace(network, network.symptoms[:n_symptoms], asked, focal, Options(sampler))


@pytest.mark.parametrize(("focal", "posterior"), [("any", 0.910038), ("only", 0.320071)])
def test_the_posterior_of_a_gastrointestinal_disease(focal, posterior):
    # From a separate enumeration of the 256 hypotheses of the paper's Table 2.
    assert gut(focal=focal).posterior() == pytest.approx(posterior, abs=5e-7)


@given(st.integers(1, 7), st.integers(0, 3), st.sampled_from(["any", "only"]), st.integers(0, 999))
def test_the_posterior_equals_enumeration(n_diseases, n_symptoms, focal, seed):
    space = random_space(n_diseases, focal=focal, seed=seed, n_symptoms=n_symptoms)
    network, inside, total = space.network, 0, 0
    for flags in product([False, True], repeat=n_diseases):
        on = np.array(flags)
        weight = np.where(on, network.priors, 1 - network.priors).prod()
        weight *= (1 - 0.95 * (1 - network.causes[:n_symptoms, on]).prod(axis=1)).prod()
        held, asked = set(np.array(network.diseases)[on]), set(space.diseases)
        inside += weight * (bool(held & asked) and (focal == "any" or held <= asked))
        total += weight
    assert space.posterior() == pytest.approx(inside / total, abs=1e-12)


@pytest.mark.parametrize("sampler", CHAINS)
@pytest.mark.parametrize("focal", ["any", "only"])
@pytest.mark.parametrize("query", [ATYPICAL, Query(n_packed_chains=2)])
def test_chains_agree_with_their_exact_values(sampler, focal, query):
    for space in (gut(sampler, focal), random_space(10, sampler, focal)):
        (exact,) = expected_judgments(space, [query], STOPS[-1]).mean
        judgments = sample_judgments(space, query, STOPS, 20_000, np.random.default_rng(0))
        assert agrees(judgments, exact[STOPS - 1])


def test_the_same_checks_reject_a_sampler_without_the_hastings_correction():
    space = gut()
    right = space.kernel(start_distributions(space, ATYPICAL))
    # Proposals are drawn as before, but the ratio of their probabilities is taken to be 1.
    wrong = Kernel(right.function, (*right.arguments[:-1], np.ones_like(right.arguments[-1])))
    (exact,) = expected_judgments(space, [ATYPICAL], STOPS[-1]).mean
    for kernel, passes in ((right, True), (wrong, False)):
        rng = np.random.default_rng(1)
        assert agrees(run_kernel(kernel, STOPS, 20_000, rng), exact[STOPS - 1]) == passes
        assert agrees(run_kernel(kernel, np.array([100_000]), 60, rng), space.posterior()) == passes


@pytest.mark.parametrize("sampler", [*CHAINS, "importance", "bayes"])
@pytest.mark.parametrize("focal", ["any", "only"])
def test_samplers_converge_to_the_posterior_within_and_beyond_the_exact_size(sampler, focal):
    for space in (gut(sampler, focal), random_space(19, sampler, focal)):
        judgments = sample_judgments(space, ATYPICAL, [100_000], 20, np.random.default_rng(2))
        assert agrees(judgments, space.posterior())
        assert judgments.std() < 0.1


def test_importance_sampling_weighs_an_example_against_one_draw_from_the_prior():
    space, example = gut("importance", "only"), PAPER.positions(["stomach flu"])
    rows = [PAPER.symptoms.index(symptom) for symptom in space.symptoms]

    def likelihood(on):
        return (1 - 0.99 * (1 - PAPER.causes[rows][:, on]).prod(axis=1)).prod()

    named, expected = likelihood(list(example)), 0
    for on in map(np.array, product([False, True], repeat=8)):
        share = (named + likelihood(on) * (on[4:].any() and not on[:4].any())) / (
            named + likelihood(on)
        )
        expected += np.where(on, PAPER.priors, 1 - PAPER.priors).prod() * share
    judgments = sample_judgments(space, Query(example), [2], 100_000, np.random.default_rng(3))
    assert agrees(judgments, expected)


def test_superadditivity_needs_packed_chains_to_start_in_the_focal_set():
    def effect(start):
        space = gut("mcmc_global", packed_start=start)
        return expected_sums([[Term(space, ATYPICAL), -Term(space, Query((), 2))]], 20).mean[0, -1]

    assert effect("focal") < -0.02 < 0 < effect("prior")


def test_a_larger_network_is_simulated_with_an_honest_error():
    space = random_space(11)
    terms = [Term(space, ATYPICAL), -Term(space, Query((), 2))]
    runs = [expected_sums([terms], 30, n_replicates=200, seed=seed) for seed in range(100)]
    spread = np.std([run.mean[0, -1] for run in runs])
    assert runs[0].error[0, -1] == pytest.approx(spread, rel=0.3)


@pytest.mark.parametrize("sampler", [*CHAINS, "importance"])
def test_a_seed_gives_one_result_on_any_number_of_threads(sampler):
    one, three = (
        sample_judgments(gut(sampler), ATYPICAL, [50], 100, np.random.default_rng(4), threads=n)
        for n in (1, 3)
    )
    assert np.array_equal(one, three)


@pytest.mark.parametrize("sampler", CHAINS)
def test_exact_crowd_errors_agree_with_simulated_guesses(sampler, monkeypatch):
    space = replace(gut(sampler, packed_start="prior"), diseases=PAPER.cluster("respiratory"))
    exact = crowd_errors(space, 50, 4, n_replicates=1)
    monkeypatch.setattr("hunchlab.model.network.MAX_EXACT_DISEASES", 7)
    drawn = crowd_errors(space, 50, 4, n_replicates=20_000)
    for name in ("within", "across", "excess"):
        error = getattr(drawn, f"{name}_error")
        assert (
            abs(getattr(exact, name) - getattr(drawn, name)) < MAX_STANDARD_ERRORS * error
        ).all()
        assert (error < 0.03).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"symptoms": ["rash"]}, "no symptom 'rash'"),
        ({"diseases": ["gout"]}, "no disease 'gout'"),
        ({"diseases": []}, "needs a disease"),
        ({"focal": "all"}, '"any" or "only"'),
    ],
)
def test_a_question_that_the_network_cannot_answer_is_refused(change, message):
    with pytest.raises(ModelError, match=message):
        replace(gut(), **change)
