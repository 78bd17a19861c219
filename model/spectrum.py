"""The exact course of a Metropolis-Hastings chain whose proposals are uniform."""

import math

import numpy as np

from hunchlab.model.arrays import Floats

# Powers stop shrinking here, far below rounding error, because denormal numbers are slow.
SMALLEST_LOG = -200.0
# Most terms die out within these first steps, and are then dropped.
EARLY_STEPS, NEGLIGIBLE = 48, 1e-17


def uniform_chain_means(target: Floats, values: Floats, starts: Floats, n_steps: int) -> Floats:
    """The mean of `values[state]` as [chain, step], for chains drawn from `starts[chain, state]`.

    With the states sorted by falling probability p, the transition matrix has eigenvalues
    λ_k = Σ_{i≥k} (1 - p_i / p_k) / V, and its eigenvectors are step functions (Liu, 1996,
    "Metropolized independent sampling", Statistics and Computing 6). The mean after t steps is
    therefore M_1 + Σ_k c_k λ_k^t, where M_k is the target's mean over the states from k on, and
    running sums give every c_k. `target` must be positive but need not sum to 1.
    """
    order = np.argsort(-target)
    p, h, s = target[order], values[order], starts.take(order, axis=1)
    tail = _from_here_on(p)
    means = _from_here_on(p * h) / tail
    rates = (np.arange(len(p), 0, -1) - tail / p) / len(p)
    c = s * (h - means)
    c[:, :-1] += _from_here_on(s)[:, 1:] * np.diff(means)
    limits: Floats = means[0] * starts.sum(axis=1, keepdims=True)
    sums = _power_sums(c, rates, range(min(n_steps, EARLY_STEPS)))
    if n_steps > EARLY_STEPS:
        slow = slice(1 + np.count_nonzero(rates > NEGLIGIBLE ** (1 / EARLY_STEPS)))
        late = _power_sums(c[:, slow], rates[slow], range(EARLY_STEPS, n_steps))
        sums = np.hstack([sums, late])
    return limits + sums


def _from_here_on(terms: Floats) -> Floats:
    return terms[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _power_sums(c: Floats, rates: Floats, steps: range) -> Floats:
    """Σ_k c_k λ_k^t for each step t. Splitting t into a·width + b makes it one matrix product."""
    width = math.isqrt(6 * len(steps))
    logs = np.log(np.maximum(rates, math.exp(SMALLEST_LOG)))

    def powers(exponents: range) -> Floats:
        table = np.multiply.outer(np.array(exponents, dtype=float), logs)
        return np.asarray(np.exp(np.maximum(table, SMALLEST_LOG, out=table), out=table))

    coarse = (c[:, None, :] * powers(steps[::width])).reshape(-1, len(rates))
    return (coarse @ powers(range(width)).T).reshape(len(c), -1)[:, : len(steps)]
