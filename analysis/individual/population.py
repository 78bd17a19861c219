"""The parameters of simulated people: near a model's stated values, or those of an earlier fit."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hunchlab.analysis.individual.people import SET
from hunchlab.analysis.individual.results import FILES, ModelFits
from hunchlab.errors import HunchlabError
from hunchlab.model.interface import Model, Parameter

# Beliefs keep this share of their range from each end. A stated 0 varies by this share of it.
EDGE = 0.05
# Any other stated value is multiplied or divided by up to this.
FACTOR = 2


def read_fits(like: ModelFits | str | Path) -> pd.DataFrame:
    """The `fits` table of a result, of its folder or of its file."""
    if isinstance(like, ModelFits):
        return like.fits
    path = Path(like, FILES["fits"]) if Path(like).is_dir() else Path(like)
    keys = ["study", "model", "participant", SET]
    wrong = f"{path} is not a {FILES['fits']}. Give the folder that `hunchlab fit` wrote."
    try:
        table = pd.read_csv(path, converters=dict.fromkeys(keys, str))
    except (OSError, ValueError):
        raise HunchlabError(wrong) from None
    if not set(keys) <= set(table):
        raise HunchlabError(wrong)
    return table


@dataclass(frozen=True)
class Population:
    """Each of `donors` has one fitted person's values, by the names that a fit gives them."""

    donors: list[dict[str, float]]

    @classmethod
    def of(cls, fits: pd.DataFrame, model: str, rng: np.random.Generator) -> "Population":
        """Those fitted by `model`, shuffled. Someone fitted more than once gives their first."""
        people = fits[fits["model"] == model].groupby(["study", "participant"], sort=False)
        donors = []
        for _, rows in people:
            values = rows.set_index(SET).select_dtypes("number").stack().dropna()[::-1]
            donors.append(
                {n: x for (key, name), x in values.items() for n in (name, f"{name}[{key}]")}
            )
        return cls([donors[place] for place in rng.permutation(len(donors))])

    def draw(self, model: Model, place: int, rng: np.random.Generator) -> dict[str, float]:
        """The values of the person at that place. The donors take turns."""
        given = self.donors[place % len(self.donors)] if self.donors else {}
        values: dict[str, float] = {}
        for name, bounds in model.parameters.items():
            value = given[name] if name in given else _near(getattr(model, name, None), bounds, rng)
            value = min(max(value, bounds.low), values.get(bounds.at_most, bounds.high))
            values[name] = round(value) if bounds.counts else float(value)
        return values


def _near(stated: float | None, bounds: Parameter, rng: np.random.Generator) -> float:
    """A belief has no stated value."""
    low, high, edge = bounds.low, bounds.high, EDGE * (bounds.high - bounds.low)
    if stated is None:
        return rng.uniform(low + edge, high - edge)
    stated = min(max(stated, low), high)
    if not stated:
        return rng.uniform(max(-edge, low), min(edge, high))
    ends = np.clip([stated / FACTOR, stated * FACTOR], low, high)
    return math.copysign(math.exp(rng.uniform(*np.sort(np.log(np.abs(ends))))), stated)
