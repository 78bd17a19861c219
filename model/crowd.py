"""The crowd within: the error of averaging one chain's guesses, against several chains' first."""

from dataclasses import dataclass

import numpy as np

from hunchlab.model.arrays import Floats
from hunchlab.model.chains import Query, is_exact, sample_judgments, start_distributions
from hunchlab.model.network import NetworkSpace


@dataclass(frozen=True)
class CrowdErrors:
    """Mean squared errors after 1, 2, ... guesses, with Monte Carlo errors that are 0 if exact."""

    within: Floats
    across: Floats
    within_error: Floats
    across_error: Floats
    excess_error: Floats

    @property
    def excess(self) -> Floats:
        """How much more error there is within a chain than across chains, as a share."""
        return self.within / self.across - 1


def crowd_errors(
    space: NetworkSpace, n_samples: int, n_guesses: int, *, n_replicates: int, seed: int = 0
) -> CrowdErrors:
    """The errors of averaged guesses of `n_samples` each. A guess goes on from the last one's end.

    Samplers without a chain carry nothing from guess to guess, so their two errors are the same.
    """
    guesses, truth = np.arange(1, n_guesses + 1), space.posterior()
    if is_exact(space) and space.has_exact_chains:
        mean, square = _moments(space, truth, n_samples * n_guesses)[:, n_samples * guesses - 1]
        across = mean[0] ** 2 + (square[0] - mean[0] ** 2) / guesses
        return CrowdErrors(square, across, *np.zeros((3, n_guesses)))
    rng = np.random.default_rng(seed)
    firsts = sample_judgments(space, Query(), [n_samples], n_replicates * n_guesses, rng)
    across = within = (firsts.reshape(-1, n_guesses).cumsum(axis=1) / guesses - truth) ** 2
    if space.options.sampler in ("mcmc_local", "mcmc_global"):
        stops = (n_samples * guesses).tolist()
        within = (sample_judgments(space, Query(), stops, n_replicates, rng) - truth) ** 2
    # A sampler that is never wrong has no excess, rather than an undefined one.
    means = np.maximum([within.mean(axis=0), across.mean(axis=0)], np.finfo(float).tiny)
    linearised = (within - across * (means[0] / means[1])) / means[1]
    errors = np.std([within, across, linearised], axis=1) / np.sqrt(n_replicates)
    return CrowdErrors(*means, *errors)


def _moments(space: NetworkSpace, truth: float, n_steps: int) -> Floats:
    """The mean and mean square of a chain's share minus `truth`, after each number of samples.

    With S the sum of the samples' deviations so far, `carried` is E[S; the chain is in each state].
    """
    deviation = space.inside - truth
    (state,) = space.start_states(start_distributions(space, Query()))
    carried, square = np.zeros_like(state), 0.0
    moments = np.empty((2, n_steps))
    for step in range(n_steps):
        square += (2 * carried + state * deviation) @ deviation
        carried += state * deviation
        moments[:, step] = carried.sum() / (step + 1), square / (step + 1) ** 2
        state, carried = state @ space.transition, carried @ space.transition
    return moments
