"""The scene domain: k hidden objects, given a cue, and whether any starts with a letter."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import blake2b
from threading import Lock
from typing import get_args

import numpy as np
from cachetools import LRUCache, cached

from hunchlab.model.arrays import Flags, Floats
from hunchlab.model.chains import (
    N_REPLICATES,
    Query,
    exact_shares,
    expected_judgments,
    is_exact,
    start_distributions,
)
from hunchlab.model.errors import ModelError
from hunchlab.model.options import MAX_HIDDEN, MAX_SAMPLES, Decision, Options, check_count
from hunchlab.model.parallel import Kernel, draw_seeds
from hunchlab.model.scenes.slots import all_slots_outside
from hunchlab.model.scenes.topics import SceneModel
from hunchlab.model.spectrum import uniform_chain_means

# Simulated predictions take seconds, and an audit asks for the same ones many times.
SIMULATED: LRUCache[Hashable, Floats] = LRUCache(50_000_000, lambda means: means.nbytes)


@dataclass(frozen=True, eq=False)
class SceneSpace:
    """Hypotheses of `hidden` slots, each weighted by the product of its objects' `target`.

    The arrays run over objects, and their last entry stands for an example that the corpus lacks:
    a chain can start there, but it is never drawn, and its target is the smallest.
    """

    target: Floats
    prior: Floats
    focal_examples: Flags
    hidden: int
    options: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        check_count("hidden", self.hidden, MAX_HIDDEN)

    @cached_property
    def example_prior(self) -> Floats:
        return _over_corpus(self.prior)

    @property
    def has_exact_chains(self) -> bool:
        return self.options.sampler == "mcmc_local"

    def posterior(self) -> float:
        return float(1 - (_over_corpus(self.target) @ ~self.focal_examples) ** self.hidden)

    def occupancy(self, starts: Floats, n_steps: int) -> Floats:
        return np.asarray(self.occupancy_by_hidden(starts, n_steps, hiddens=[self.hidden])[0])

    def occupancy_by_hidden(
        self, starts: Floats, n_steps: int, *, hiddens: Sequence[int]
    ) -> Floats:
        """`occupancy` as [k, chain, step]. A single slot's chain is the same for every k."""
        rows = np.vstack([_over_corpus(np.ones_like(self.prior)), self._fill, starts])
        outside = np.where(self.focal_examples, 0.0, 1.0)
        slots = uniform_chain_means(self.target[:-1], outside[:-1], rows[:, :-1], n_steps)
        # From an example that the corpus lacks, the first proposal is always accepted.
        slots += rows[:, -1:] * np.append(outside[-1], slots[0, :-1])
        return 1 - all_slots_outside(slots[2:], slots[1], hiddens)

    def kernel(self, starts: Floats, *, summed_for: Sequence[int] = ()) -> Kernel:
        """With `summed_for`, it adds up its judgments for each of those numbers of slots."""
        from hunchlab.model import kernels

        rows, weights = [starts, self._fill], self.target
        function = kernels.slots_local if self.has_exact_chains else kernels.slots_global
        if self.options.sampler == "importance":
            rows.append(self.example_prior)
            function, weights = kernels.slots_importance, self.target / self.prior
        tables = kernels.alias_tables(np.ascontiguousarray(np.vstack(rows)))
        signed = np.where(self.focal_examples, -weights, weights)
        hiddens = np.array(summed_for or [self.hidden], dtype=np.int64)
        return Kernel(function, (bool(summed_for), hiddens, signed, *tables))

    @cached_property
    def _fill(self) -> Floats:
        """What a start state holds beside its example."""
        uniform = np.ones_like(self.prior)
        choices = {"prior": self.prior, "posterior": self.target, "uniform": uniform}
        return _over_corpus(choices[self.options.fill])


def scene_space(
    model: SceneModel, cue: str, letter: str, *, hidden: int, options: Options | None = None
) -> SceneSpace:
    """The hypotheses about a scene that holds `cue`, focal if an object starts with `letter`."""
    focal = model.starting_with(letter)
    if not focal[:-1].any():
        raise ModelError(f"No object in the scene model starts with {letter!r}.")
    return SceneSpace(model.given(cue), model.prior, focal, hidden, options or Options())


def expected_grid(
    space: SceneSpace,
    queries: Sequence[Query],
    hiddens: Sequence[int],
    max_samples: int,
    *,
    seed: int = 0,
) -> Floats:
    """Mean judgments as [query, k, N - 1], with each k of `hiddens` in place of the space's own."""
    check_count("samples", max_samples, MAX_SAMPLES)
    for hidden in hiddens:
        check_count("hidden", hidden, MAX_HIDDEN)
    if is_exact(space) and space.has_exact_chains:
        occupancy = partial(space.occupancy_by_hidden, hiddens=hiddens)
        return exact_shares(space, queries, max_samples, occupancy)
    if space.options.sampler == "bayes":
        spaces = [replace(space, hidden=hidden) for hidden in hiddens]
        each = [expected_judgments(s, queries, max_samples, seed=seed).mean for s in spaces]
        return np.stack(each, axis=1)
    rule = get_args(Decision).index(space.options.decision)
    means = [_simulated_means(space, tuple(hiddens), max_samples, seed, each) for each in queries]
    return np.array(means)[:, :, rule]


def _run_key(
    space: SceneSpace, hiddens: tuple[int, ...], max_samples: int, seed: int, query: Query
) -> Hashable:
    """One run serves both decision rules and, if the query names examples, both packed starts."""
    alike = replace(space.options, decision="share")
    if query.examples:
        alike = replace(alike, packed_start="focal")
    arrays = blake2b(np.array([space.target, space.prior, space.focal_examples]).data).digest()
    return arrays, hiddens, alike, query, max_samples, seed


@cached(SIMULATED, _run_key, Lock())
def _simulated_means(
    space: SceneSpace, hiddens: tuple[int, ...], max_samples: int, seed: int, query: Query
) -> Floats:
    """Mean judgments as [k, decision rule, N - 1]. Every k has the same random numbers."""
    kernel = space.kernel(start_distributions(space, query), summed_for=hiddens)
    totals, stops = np.zeros((2 * len(hiddens), max_samples)), np.arange(1, max_samples + 1)
    seeds = draw_seeds(np.random.default_rng(seed), N_REPLICATES)
    kernel.function(totals, seeds, stops, *kernel.arguments)
    return totals.reshape(len(hiddens), 2, max_samples) / N_REPLICATES


def _over_corpus(weights: Floats) -> Floats:
    """The distribution over the objects that can be drawn."""
    return np.append(weights[:-1] / weights[:-1].sum(), 0)
