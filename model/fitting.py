"""Least squares over a grid of predictions, with a bootstrap over participants."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hunchlab.model.arrays import Floats, Integers

# The numbers in one temporary array: small enough to stay in the processor's cache.
BATCH_SIZE = 1_000_000
# With fewer rows, a matrix product waits on memory.
MIN_BATCH_ROWS = 16


@dataclass(frozen=True)
class Totals:
    """Each participant's sum and number of judgments in each cell, as [participant, cell]."""

    sums: Floats
    counts: Floats


def squared_errors(grid: Floats, means: Floats) -> Floats:
    """The mean squared error at each point of `grid[cell, ...]`."""
    total = np.zeros(grid.shape[1:])
    for predictions, mean in zip(grid, means, strict=True):
        total += (predictions - mean) ** 2
    return total / len(means)


def resampled_means(totals: Totals, n_draws: int, rng: np.random.Generator) -> Floats:
    """Cell means as [draw, cell], over participants drawn with replacement.

    A cell that a draw leaves empty keeps its observed mean, and an unobserved cell is 0.
    """
    n_people = len(totals.sums)
    both = np.hstack([totals.sums, totals.counts])
    observed = totals.sums.sum(axis=0) / np.maximum(totals.counts.sum(axis=0), 1)
    means = np.tile(observed, (n_draws, 1))
    for batch in _batches(means, n_people):
        size = len(batch) * n_people
        chosen = rng.integers(n_people, size=(len(batch), n_people))
        chosen += np.arange(0, size, n_people)[:, None]
        times = np.bincount(chosen.ravel(), minlength=size).reshape(chosen.shape)
        sums, counts = np.hsplit(times.astype(float) @ both, 2)
        np.divide(sums, counts, out=batch, where=counts > 0)
    return means


def nearest_points(grid: Floats, draws: Floats, best: int) -> Integers:
    """For each of `draws[draw, cell]`, the point of `grid[cell, point]` with the least error.

    With d a point's offset from the `best` point of the observed data and e a draw's, the error is
    |d|² - 2 e·d plus a constant: one matrix product for all draws. Offsets are small wherever the
    contest is close, so single precision is enough. A point with |d| > 2|e| cannot win.
    """
    offsets, errors = grid - grid[:, [best]], draws - grid[:, best]
    lengths = np.einsum("cp,cp->p", offsets, offsets)
    contenders = np.flatnonzero(lengths <= 4 * (errors**2).sum(axis=1).max())
    points = np.vstack([offsets[:, contenders], lengths[contenders]], dtype=np.float32)
    terms = np.hstack([-2 * errors, np.ones((len(draws), 1))], dtype=np.float32)
    winners = [(batch @ points).argmin(axis=1) for batch in _batches(terms, len(contenders))]
    return np.asarray(contenders[np.concatenate(winners)])


def percentile_interval(draws: Floats) -> tuple[float, float]:
    """The central 95% of draws from a grid, rounded outwards to its points."""
    low = np.quantile(draws, 0.025, method="lower")
    return low.item(), np.quantile(draws, 0.975, method="higher").item()


def _batches(rows: NDArray[Any], cost_per_row: int) -> Iterator[NDArray[Any]]:
    step = max(MIN_BATCH_ROWS, BATCH_SIZE // cost_per_row)
    return (rows[start : start + step] for start in range(0, len(rows), step))
