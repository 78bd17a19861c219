"""The check that every sampler must pass."""

import numpy as np

# Tests compare a few hundred means, so a right sampler passes this with room to spare.
MAX_STANDARD_ERRORS = 4.5


def agrees(judgments, expected):
    """Whether `judgments[replicate, N]` average within Monte Carlo error of `expected[N]`."""
    error = judgments.std(axis=0, ddof=1) / np.sqrt(len(judgments))
    gap = np.abs(judgments.mean(axis=0) - expected)
    return bool((gap <= MAX_STANDARD_ERRORS * error + 1e-9).all())
