"""The default Bayes factor of a t-test (Rouder, Speckman, Sun, Morey and Iverson, 2009)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

# The scale of the Cauchy prior on the standardised effect: BayesFactor's "medium".
PRIOR_SCALE = np.sqrt(0.5)
# The integrand is smooth in log g and vanishes at both ends, so a plain sum is accurate.
_LOG_G, _STEP = np.linspace(-20, 80, 2001, retstep=True)


def bayes_factor(
    samples: Sequence[NDArray[np.float64]], weights: Sequence[float], alternative: str
) -> float:
    """BF10 for the sum of the samples' means against 0, as `BayesFactor::ttestBF` gives.

    Each sample is its weight times a variable, and those variables share one variance. With three
    or more samples the effect is scaled as a difference between two averages of them.
    """
    sizes, scales = np.array([len(scores) for scores in samples]), np.array(weights)
    df = (sizes - 1).sum()
    pooled = np.array([scores.var(ddof=1) for scores in samples]) / scales**2 @ (sizes - 1) / df
    spread = (scales**2 / sizes).sum()
    t = sum(scores.mean() for scores in samples) / np.sqrt(pooled * spread)
    n = (scales.sum() / min(len(samples), 2)) ** 2 / spread
    return _from_t(t, n, df, alternative)


def _from_t(t: float, n: float, df: float, alternative: str) -> float:
    """The Cauchy prior is a normal one whose variance, g, has an inverse gamma distribution."""
    g = np.exp(_LOG_G)
    prior = np.log(PRIOR_SCALE * _STEP / np.sqrt(2 * np.pi * g)) - PRIOR_SCALE**2 / (2 * g)
    u = t / np.sqrt(1 + n * g)
    ratio = (df + 1) / 2 * (np.log1p(t**2 / df) - np.log1p(u**2 / df)) - np.log1p(n * g) / 2
    # Given g, the posterior chance of the predicted sign, over its prior chance of a half.
    sign = {"two.sided": 0, "greater": 1, "less": -1}[alternative]
    side = 2 * special.stdtr(df + 1, sign * u * np.sqrt(n * g * (df + 1) / (df + u**2)))
    with np.errstate(over="ignore", divide="ignore"):
        return float(np.exp(special.logsumexp(prior + ratio + np.log(side))))
