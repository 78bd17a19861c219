"""How large is the total, given a part of it? (Griffiths and Tenenbaum, 2006)

A `Prior` is a log density over totals. A `Law` says where the observation falls: it is the
distribution function of part / total.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from hunchlab.model.arrays import Floats
from hunchlab.model.errors import ModelError

Prior = Callable[[Floats], Floats]
Law = Callable[[Floats], Floats]

# Totals from the part itself to e^200 times it, evenly spaced in log(log(total / part)).
GRID = (1e-9, 200, 100_000)


def power_law(exponent: float) -> Prior:
    """P(total) ∝ total ** -exponent, as for film takings."""
    _require_positive(exponent=exponent)
    return lambda total: -exponent * np.log(total)


def gaussian(mean: float, sd: float) -> Prior:
    """As for life spans."""
    _require_positive(sd=sd)
    return lambda total: -0.5 * ((total - mean) / sd) ** 2


def erlang(scale: float) -> Prior:
    """P(total) ∝ total × exp(-total / scale), as for terms of office."""
    _require_positive(scale=scale)
    return lambda total: np.log(total) - total / scale


def uniform(share: Floats) -> Floats:
    """Every point of the whole is as likely to be the one observed."""
    return share


def end_weighted(power: float) -> Law:
    """Later points are likelier, as favourite lines are: density ∝ share ** (power - 1)."""
    _require_positive(power=power)
    return lambda share: share**power


def front_loaded(power: float) -> Law:
    """Observed at a uniform time t of a run that has by then earned 1 - (1 - t) ** power."""
    _require_positive(power=power)
    return lambda share: 1 - (1 - share) ** (1 / power)


def predict_total(
    part: float, prior: Prior | Mapping[float, float], *, law: Law = uniform, unit: float = 1
) -> float:
    """The posterior median of the total.

    `prior` may be a table of totals and their counts. The part is then taken to be counted in
    whole `unit`s, as the lines of a poem are.
    """
    _require_positive(part=part, unit=unit)
    if isinstance(prior, Mapping):
        return _median_of_table(part, prior, law, unit)
    edges = np.append(0, np.geomspace(*GRID))
    middles = (edges[1:] + edges[:-1]) / 2
    # Over s = part / total, the posterior is prior(part / s) / s times the law's own mass.
    with np.errstate(divide="ignore", over="ignore"):
        mass = np.log(np.abs(np.diff(law(np.exp(-edges)))))
        log_weights = prior(part * np.exp(middles)) + middles + mass
    cumulative = np.append(0, np.exp(log_weights - log_weights.max()).cumsum())
    if cumulative[np.searchsorted(edges, edges[-1] / 2)] < 0.9999 * cumulative[-1]:
        raise ModelError("The posterior's tail is too heavy for a median. Use a steeper prior.")
    return part * math.exp(np.interp(cumulative[-1] / 2, cumulative, edges))


def _median_of_table(part: float, table: Mapping[float, float], law: Law, unit: float) -> float:
    if not all(0 <= value < math.inf for pair in table.items() for value in pair):
        raise ModelError("The prior's totals and counts must be numbers of 0 or more.")
    totals = np.array(sorted(total for total, count in table.items() if total >= part and count))
    if not totals.size:
        raise ModelError(f"The prior has no total of {part:g} or more. Add larger ones.")
    likelihoods = law(part / totals) - law(max(part - unit, 0) / totals)
    cumulative = np.cumsum(likelihoods * [table[total] for total in totals])
    return float(totals[np.searchsorted(cumulative, cumulative[-1] / 2)])


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise ModelError(f"{name} is {value}. Use a number above 0.")
