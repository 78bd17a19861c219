"""The `[model]` and `[simulation]` sections: where predicted and simulated judgments come from."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import Field

from hunchlab.experiments.hypotheses import Factors, HypothesisError, locate_cell, parse_cell
from hunchlab.experiments.section import Line, Name, Problem, Section

Points = Annotated[float, Field(ge=0)]
# Only the model that it names can check this table, and the server does not import models.
ModelTable = dict[Name, Any]
_PATH = re.compile(r"\.[A-Za-z]\w*$|^(\.{0,2}|[A-Za-z]:)[/\\]")


def model_files(table: Mapping[str, Any] | None) -> dict[str, str]:
    """The settings that name a file: text that has an extension, or starts like ./ or /."""
    return {
        key: value
        for key, value in (table or {}).items()
        if key != "name" and isinstance(value, str) and _PATH.search(value)
    }


class Simulation(Section):
    """Stated means and standard deviations, in scale points, for a study without a model."""

    means: dict[Line, float] = Field({})
    participant_sd: Points = 10
    participant_slope_sd: Points = 0
    item_sd: Points = 0
    item_slope_sd: Points = 0
    residual_sd: Points = 15
    same_items: bool = False
    knows_key: float = Field(0.8, ge=0, le=1)

    def cell_means(self, factors: Factors) -> tuple[list[str], dict[tuple[str, ...], float]]:
        """The factors that `means` names, and the mean at each combination of their levels.

        A key such as `gain:low` has a level of each. One that leaves a factor out covers it all.
        """
        located = {key: _levels_in(key, factors) for key in self.means}
        named = [factor for factor in factors if any(factor in each for each in located.values())]
        means = {}
        for levels in product(*(factors[factor] for factor in named)) if self.means else ():
            cell, name = dict(zip(named, levels, strict=True)), ":".join(levels)
            keys = [key for key in located if located[key].items() <= cell.items()]
            if len(keys) != 1:
                fault = f"gives {name!r} {len(keys)} means" if keys else f"lacks {name!r}"
                raise Problem("simulation.means", f"{fault}. Give every condition one mean.")
            means[levels] = self.means[keys[0]]
        return named, means


def _levels_in(key: str, factors: Factors) -> dict[str, str]:
    try:
        return locate_cell(parse_cell(re.sub(r"`?([\w-]+)`?", r"`\1`", key)), factors)
    except HypothesisError as error:
        raise Problem("simulation.means", f"names no condition: {key!r}. {error}") from None
