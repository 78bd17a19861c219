"""How a question becomes a judgment, in any domain (Dasgupta, Schulz and Gershman, 2017).

A judgment is the share of N sampled hypotheses that fall in the question's focal set. The question
starts one chain from each example that it names. The chains take turns, so they share the samples
as evenly as possible, and each one's start is its first sample. A domain supplies the rest, as a
`Space`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hunchlab.model.arrays import Flags, Floats
from hunchlab.model.options import MAX_SAMPLES, Decision, Options, check_count
from hunchlab.model.parallel import Kernel, run_kernel

N_REPLICATES = 1_000
MAX_SHARES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Query:
    """The examples that a question names. A packed one names none, and says how many chains."""

    examples: tuple[int, ...] = ()
    n_packed_chains: int = 1


class Space(Protocol):
    """A domain's hypotheses, with a target, proposals and one focal set."""

    @property
    def options(self) -> Options: ...

    @property
    def example_prior(self) -> Floats:
        """The prior weight of each thing that a question could name as an example."""

    @property
    def focal_examples(self) -> Flags:
        """Which of those things a packed question covers."""

    @property
    def has_exact_chains(self) -> bool:
        """Whether `occupancy` can be computed for this size and sampler."""

    def posterior(self) -> float:
        """The probability of the focal set under the target."""

    def occupancy(self, starts: Floats, n_steps: int) -> Floats:
        """P(in the focal set) as [chain, step], for chains drawn from `starts[chain, example]`."""

    def kernel(self, starts: Floats) -> Kernel:
        """The sampler for these starts."""


@dataclass(frozen=True)
class Term:
    """One judgment in a sum, added or subtracted."""

    space: Space
    query: Query
    sign: int = 1

    def __neg__(self) -> "Term":
        return Term(self.space, self.query, -self.sign)


@dataclass(frozen=True)
class Expected:
    """Mean judgments and their Monte Carlo errors, which are 0 where exact, as [row, N - 1]."""

    mean: Floats
    error: Floats


def start_distributions(space: Space, query: Query) -> Floats:
    """The chance that each chain starts from each example, as [chain, example].

    The importance sampler has no chains, so only named examples reach it.
    """
    prior = space.example_prior
    if query.n_packed_chains < 1:
        raise ValueError("A packed question needs at least one chain.")
    if query.examples or space.options.sampler == "importance":
        named = np.zeros((len(query.examples), len(prior)))
        named[range(len(named)), query.examples] = 1
        return named
    weights = prior * space.focal_examples if space.options.packed_start == "focal" else prior
    return np.broadcast_to(weights / weights.sum(), (query.n_packed_chains, len(prior)))


def sample_judgments(
    space: Space,
    query: Query,
    n_samples: Sequence[int],
    n_judgments: int,
    rng: np.random.Generator,
    *,
    threads: int | None = None,
) -> Floats:
    """Simulated judgments from 0 to 1, as [judgment, N], each read off at every N in `n_samples`.

    `n_samples` must rise. The result does not depend on the number of threads.
    """
    shares = _sample_shares(space, query, n_samples, n_judgments, rng, threads)
    return decide(shares, space.options.decision)


def decide(shares: Floats, decision: Decision) -> Floats:
    """What is reported: the share itself, or the side that it favours, with 0.5 for a tie."""
    if decision == "share":
        return shares
    return np.asarray(np.add(shares > 0.5, shares >= 0.5, dtype=np.uint8) * 0.5)


def share_curves(
    space: Space, query: Query, max_samples: int, n_replicates: int, seed: int | Sequence[int]
) -> Iterator[Floats]:
    """Simulated shares at every N, before any decision, in batches of [replicate, N - 1]."""
    rng, batch = np.random.default_rng(seed), MAX_SHARES_AT_ONCE // max_samples
    every = np.arange(1, max_samples + 1)
    for done in range(0, n_replicates, batch):
        yield _sample_shares(space, query, every, min(batch, n_replicates - done), rng, None)


def is_exact(space: Space) -> bool:
    """Whether expected judgments have a closed form under the space's options."""
    options = space.options
    return options.decision == "share" and (options.sampler == "bayes" or space.has_exact_chains)


def expected_judgments(
    space: Space,
    queries: Sequence[Query],
    max_samples: int,
    *,
    n_replicates: int = N_REPLICATES,
    seed: int | Sequence[int] = 0,
) -> Expected:
    """Each query's mean judgment for every N up to `max_samples`: exact, or else simulated."""
    sums = [[Term(space, query)] for query in queries]
    return expected_sums(sums, max_samples, n_replicates=n_replicates, seed=seed)


def expected_sums(
    sums: Sequence[Sequence[Term]],
    max_samples: int,
    *,
    n_replicates: int = N_REPLICATES,
    seed: int | Sequence[int] = 0,
) -> Expected:
    """As `expected_judgments`, for sums and differences of judgments.

    Simulated judgments share their random numbers, which steadies the differences between them.
    """
    check_count("samples", max_samples, MAX_SAMPLES)
    asked = {(term.space, term.query) for terms in sums for term in terms}
    if all(is_exact(space) for space, _ in asked):
        curves = {pair: _exact_curve(*pair, max_samples) for pair in asked}
        mean = np.array([_add(terms, curves) for terms in sums])
        return Expected(mean, np.zeros_like(mean))
    total, squares = np.zeros((2, len(sums), max_samples))
    runs = [share_curves(*pair, max_samples, n_replicates, seed) for pair in asked]
    for batches in zip(*runs, strict=True):
        drawn = {
            (space, query): decide(shares, space.options.decision)
            for (space, query), shares in zip(asked, batches, strict=True)
        }
        for row, terms in enumerate(sums):
            values = _add(terms, drawn)
            total[row] += values.sum(axis=0)
            squares[row] += np.einsum("jn,jn->n", values, values)
    mean = total / n_replicates
    variance = np.maximum(squares / n_replicates - mean**2, 0)
    return Expected(mean, np.sqrt(variance / max(n_replicates - 1, 1)))


def exact_shares(
    space: Space,
    queries: Sequence[Query],
    max_samples: int,
    occupancy: Callable[[Floats, int], Floats],
) -> Floats:
    """Expected shares as [query, ..., N - 1], from an `occupancy` of shape [..., chain, step]."""
    starts = [start_distributions(space, query) for query in queries]
    # A packed question's chains are alike, so one of them is computed.
    distinct = [s if query.examples else s[:1] for s, query in zip(starts, queries, strict=True)]
    inside = occupancy(np.concatenate(distinct), -(-max_samples // min(map(len, starts))))
    ends = np.cumsum([len(rows) for rows in distinct])
    shares = np.empty((len(queries), *inside.shape[:-2], max_samples))
    for share, chains, rows in zip(shares, starts, np.split(inside, ends[:-1], -2), strict=True):
        for chain in range(len(chains)):
            turns = share[..., chain :: len(chains)]
            turns[...] = rows[..., chain % rows.shape[-2], : turns.shape[-1]]
    np.cumsum(shares, axis=-1, out=shares)
    shares /= np.arange(1, max_samples + 1)
    return np.clip(shares, 0, 1, out=shares)


def _sample_shares(
    space: Space,
    query: Query,
    n_samples: ArrayLike,
    n_judgments: int,
    rng: np.random.Generator,
    threads: int | None,
) -> Floats:
    stops = np.array(n_samples, dtype=np.int64)
    if not len(stops) or (np.diff(stops) <= 0).any():
        raise ValueError("n_samples must hold at least one number, in rising order.")
    for end in (stops[0], stops[-1]):
        check_count("samples", end, MAX_SAMPLES)
    if space.options.sampler == "bayes":
        hits = rng.binomial(np.diff(stops, prepend=0), space.posterior(), (n_judgments, len(stops)))
        return np.asarray(hits.cumsum(axis=1) / stops)
    kernel = space.kernel(start_distributions(space, query))
    return run_kernel(kernel, stops, n_judgments, rng, threads=threads)


def _exact_curve(space: Space, query: Query, max_samples: int) -> Floats:
    if space.options.sampler == "bayes":
        return np.full(max_samples, space.posterior())
    return np.asarray(exact_shares(space, [query], max_samples, space.occupancy)[0])


def _add(terms: Sequence[Term], values: Mapping[tuple[Space, Query], Floats]) -> Floats:
    return reduce(np.add, (term.sign * values[term.space, term.query] for term in terms))
