"""A fitted model's marginal means and their differences, as `emmeans` gives them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from operator import or_

import numpy as np
import pandas as pd

from hunchlab.analysis.data.codes import codes_of
from hunchlab.analysis.stats.coding import Axis, encode_grid
from hunchlab.analysis.stats.likelihood import Array, Optimum
from hunchlab.analysis.stats.matrices import Matrices
from hunchlab.analysis.stats.mixed import MixedFit
from hunchlab.analysis.stats.ttests import Row, as_rows, t_inference, with_holm

MEAN_COLUMNS = ["estimate", "se", "df", "ci_low", "ci_high", "note"]
CONTRAST_COLUMNS = [
    *("factor", "level", "reference", "held"),
    *("estimate", "se", "df", "t", "p", "p_holm", "ci_low", "ci_high", "note"),
]
MAX_CELLS = 2_000
NOT_ESTIMABLE = "It needs a cell that has no answers, or that the data cannot tell from another."

# Levels by factor. The factors that it leaves out are averaged, with equal weights.
Cell = Mapping[str, object]
Combination = Iterable[tuple[Cell, float]]


@dataclass(frozen=True)
class Margins:
    """The reference grid: every combination of `levels`, with `covariates` at their means.

    `predictors` has the model's columns for it, with one axis for each factor.
    """

    design: Matrices
    optimum: Optimum
    levels: dict[str, list[object]]
    covariates: dict[str, float]
    predictors: Array

    def test_rows(self, combinations: Iterable[Combination]) -> list[Row]:
        """For each weighted sum of marginal means, `estimate` to `ci_high`, and a `note`.

        One that the model cannot estimate has NaN for its numbers.
        """
        kept = self.design.kept
        weights = np.array([self._weights(each) for each in combinations]).reshape(-1, len(kept))
        weights[np.abs(weights) < 1e-10 * np.abs(self.predictors).reshape(-1, len(kept)).max(0)] = 0
        on_kept = weights[:, kept]
        known = np.isfinite(weights).all(axis=1) & on_kept.any(axis=1)
        if not kept.all():
            known &= np.isclose(on_kept @ self.design.copies, weights[:, ~kept], atol=1e-7).all(1)
        numbers = np.full((3, len(weights)), np.nan)
        numbers[:, known] = self.optimum.combine(on_kept[known])
        notes = ["" if each else NOT_ESTIMABLE for each in known]
        return as_rows(t_inference(*numbers) | {"note": notes})

    def test(self, combinations: Iterable[Combination]) -> pd.DataFrame:
        return pd.DataFrame(self.test_rows(combinations))

    def cells(self, factors: Sequence[str]) -> list[dict[str, object]]:
        """Each combination of these factors' levels. The last factor changes fastest."""
        combinations = product(*(self.levels[factor] for factor in factors))
        return [dict(zip(factors, levels, strict=True)) for levels in combinations]

    def means(self) -> pd.DataFrame:
        """A row for each cell of the grid: its levels, and then `MEAN_COLUMNS`."""
        cells = self.cells(list(self.levels))
        table = self.test([(cell, 1)] for cell in cells)[MEAN_COLUMNS]
        labels = pd.DataFrame(cells, index=table.index, dtype=object)
        taken = {name: f"{name}_level" for name in [*MEAN_COLUMNS, "study", "simulated"]}
        return labels.rename(columns=taken).join(table)

    def partners(self, factor: str) -> list[str]:
        """The other factors with which `factor` interacts."""
        terms = [{*re.findall(r"\w+", " ".join(term))} for term in self.design.coding.terms]
        others = (other for other in self.levels if other != factor)
        return [other for other in others if any({factor, other} <= term for term in terms)]

    def differences(self) -> Iterator[tuple[str, object, dict[str, object]]]:
        """Each factor and later level, first averaged and then at each of its partners' cells."""
        for factor, levels in self.levels.items():
            partners = self.partners(factor)
            for held in [{}, *(self.cells(partners) if partners else [])]:
                yield from ((factor, level, held) for level in levels[1:])

    def contrasts(self) -> pd.DataFrame:
        table = pd.DataFrame(self.contrast_rows(), columns=CONTRAST_COLUMNS)
        return table.astype(dict.fromkeys(CONTRAST_COLUMNS[4:-1], float))

    def contrast_rows(self) -> list[Row]:
        """Each of `differences`, against the factor's first level.

        A factor has two families for Holm's correction: averaged and simple differences.
        """
        labels, combinations = [], []
        for factor, level, held in self.differences():
            first = self.levels[factor][0]
            at = ", ".join(f"{name} = {value}" for name, value in held.items())
            labels.append({"factor": factor, "level": level, "reference": first, "held": at})
            combinations.append([(held | {factor: level}, 1.0), (held | {factor: first}, -1.0)])
        rows = list(map(or_, labels, self.test_rows(combinations)))
        return with_holm(rows, lambda row: (row["factor"], row["held"] == ""))

    def _weights(self, combination: Combination) -> Array:
        total = np.zeros(self.predictors.shape[-1])
        for cell, weight in combination:
            if any(level not in self.levels.get(name, ()) for name, level in cell.items()):
                return total * np.nan
            index = tuple(
                levels.index(cell[name]) if name in cell else slice(None)
                for name, levels in self.levels.items()
            )
            total += weight * self.predictors[index].reshape(-1, len(total)).mean(axis=0)
        return total


def margins_of(fit: MixedFit) -> Margins | None:
    """None if the model was not fitted, or its factors make more than `MAX_CELLS` cells."""
    if not (fit.design and fit.optimum):
        return None
    rows, coding = fit.design.rows, fit.design.coding
    axes, covariates = {}, {}
    for expression in dict.fromkeys(part for term in coding.terms for part in term):
        for name in filter(rows.__contains__, re.findall(r"\b\w+\b(?!\()", expression)):
            if expression in coding.factors:
                axes[name] = Axis.of(column := rows[name], codes_of(column)[1])
            else:
                covariates[name] = float(rows[name].mean())
    levels = {name: list(axis.values) for name, axis in axes.items()}
    shape = [len(each) for each in levels.values()]
    if math.prod(shape) > MAX_CELLS:
        return None
    covariates = {name: mean for name, mean in covariates.items() if name not in levels}
    held = (Axis(name, (mean,), float, False) for name, mean in covariates.items())
    predictors = encode_grid(coding, (*axes.values(), *held)).reshape(*shape, -1)
    return Margins(fit.design, fit.optimum, levels, covariates, predictors)
