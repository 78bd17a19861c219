"""Which way does a beam tip, to someone who simulates it from noisy perception?

Each distance and weight is seen as a Gaussian cut off at 0 (Marcus and Davis, 2013, supplement).
The log ratio of the two torques is a sum of four independent terms, so its distribution is their
convolution, and no sampling is needed.
"""

import math
from dataclasses import astuple, dataclass
from typing import Literal

import numpy as np
from scipy import fft, optimize, special

from hunchlab.model.arrays import Floats
from hunchlab.model.errors import ModelError

# The log of a seen value over the true one is binned at this width, this many bins each way.
STEP = 0.002
REACH = 8_000


@dataclass(frozen=True)
class Beam:
    """Two stacks: their distances from the fulcrum, and their weights."""

    left_distance: float
    right_distance: float
    left_weight: float
    right_weight: float

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in astuple(self)):
            raise ModelError(f"{self} needs distances and weights above 0.")

    @property
    def log_torque_ratio(self) -> float:
        left = self.left_distance * self.left_weight
        return math.log(left / (self.right_distance * self.right_weight))


def chance_wrong(beam: Beam, *, distance_sd: float, weight_sd: float) -> float:
    """The share of simulations in which the beam tips the wrong way."""
    if not (0 <= distance_sd < math.inf and 0 <= weight_sd < math.inf):
        raise ModelError("distance_sd and weight_sd must be 0 or more.")
    if beam.log_torque_ratio == 0:
        raise ModelError(f"{beam} balances, so neither way is wrong.")
    terms = [
        _log_error(beam.left_distance, distance_sd),
        _log_error(beam.left_weight, weight_sd),
        _log_error(beam.right_distance, distance_sd)[::-1],
        _log_error(beam.right_weight, weight_sd)[::-1],
    ]
    size = 8 * REACH + 1
    padded = fft.next_fast_len(size, real=True)
    mass = fft.irfft(fft.rfft(terms, padded).prod(axis=0), padded)[:size]
    upper_edges = STEP * (np.arange(size) - 4 * REACH + 0.5)
    tips_right = np.interp(-beam.log_torque_ratio, upper_edges, mass.cumsum())
    wrong = tips_right if beam.log_torque_ratio > 0 else 1 - tips_right
    # Below this, the figure would be the transform's rounding error.
    return round(min(max(float(wrong), 0), 1), 12)


def flip_noise(beam: Beam, noisy: Literal["distance", "weight"], *, other_sd: float = 0) -> float:
    """The SD of `noisy` at which the wrong way becomes the likelier, or NaN if none is found.

    The search runs from 1/16 to 1,024 times the larger of the two true values.
    """
    if noisy not in ("distance", "weight"):
        raise ModelError(f"noisy is {noisy!r}. Use 'distance' or 'weight'.")

    def excess(sd: float) -> float:
        sds = {"distance_sd": other_sd, "weight_sd": other_sd, f"{noisy}_sd": sd}
        return chance_wrong(beam, **sds) - 0.5

    if excess(0) > 0:
        return 0.0
    scale = max(getattr(beam, f"left_{noisy}"), getattr(beam, f"right_{noisy}"))
    low = 0.0
    for high in scale * 2.0 ** np.arange(-4, 11):
        if excess(high) > 0:
            return float(optimize.brentq(excess, low, high, rtol=1e-6))
        low = high
    return math.nan


def _log_error(true: float, sd: float) -> Floats:
    """The mass of log(seen / true) in each bin."""
    inner_edges = STEP * (np.arange(-REACH, REACH) + 0.5)
    if sd == 0:
        above = (inner_edges < 0).astype(float)
    else:
        above = special.ndtr(-true * np.expm1(inner_edges) / sd) / special.ndtr(true / sd)
    return -np.diff(above, prepend=1, append=0)
