"""Combine the chains of single slots into the chain of a whole hypothesis."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.fft import irfft, rfft

from hunchlab.model.arrays import Floats, Integers


def all_slots_outside(first: Floats, other: Floats, hiddens: Sequence[int]) -> Floats:
    """P(no slot is in the focal set) as [k, chain, step], for each number k of slots.

    `first[chain, m]` and `other[m]` are the chances that the example's slot, and any other, is
    outside after m updates of its own. Each step updates one slot, so after t steps the slots'
    counts are multinomial: independent Poisson counts, given that they sum to t. That makes the
    answer a convolution of Poisson-weighted series, divided by the convolution of the weights.

    Any Poisson mean gives the same answer, but only totals near it keep their precision. So the
    steps go in bands, each within four standard deviations of its own mean, and a band needs only
    the counts whose weights are above rounding error. The cost is O(T log T) for T steps.
    """
    n_steps = len(other)
    others = np.array(hiddens) - 1
    series = np.vstack([other, first])
    outside = np.empty((len(first), len(hiddens), n_steps))
    for band in range(int((n_steps - 1) ** 0.5) // 4 + 1):
        counts, weights, places, totals = _band(band, tuple(hiddens))
        steps = slice((4 * band) ** 2, min((4 * band + 4) ** 2, n_steps))
        # Counts past the last step cannot be part of a total within it, so any value serves.
        spectra = rfft(series.take(counts, axis=1, mode="clip") * weights)
        spectra[1:] *= spectra[0] ** others[:, None]
        sums = irfft(spectra[1:]).reshape(len(first), -1)
        wanted = slice(steps.stop - steps.start)
        outside[:, :, steps] = sums.take(places[:, wanted], axis=1) / totals[:, wanted]
    return outside.transpose(1, 0, 2)


@lru_cache(maxsize=32)
def _band(band: int, hiddens: tuple[int, ...]) -> tuple[Integers, Floats, Integers, Floats]:
    """For each k: a slot's likely counts, their weights, and each step's place and total weight.

    Band b holds the steps whose square root is from 4b up to 4b + 4. A Poisson count's square root
    has a standard deviation near 1/2, so its 64(b + 1) counts span 16 standard deviations, and
    what the circular convolution wraps round is lost in rounding.
    """
    k = np.array(hiddens)[:, None]
    size, mean = 64 * (band + 1), (4 * band + 2) ** 2 / k
    lowest = np.maximum(mean.astype(int) - size // 2, 0)
    counts = lowest + np.arange(size)
    logs = np.log(np.where(counts > 0, mean / np.maximum(counts, 1), 1)).cumsum(axis=1)
    weights = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
    steps = np.arange((4 * band) ** 2, (4 * band + 4) ** 2)
    places = (steps - k * lowest) % size + size * np.arange(len(k))[:, None]
    return counts, weights, places, irfft(rfft(weights) ** k).take(places)
