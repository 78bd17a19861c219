"""How a table's rows become the columns of a formula's terms."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec, model_matrix
from numpy.typing import NDArray

from hunchlab.analysis.data.codes import Indices, codes_of, is_among
from hunchlab.analysis.data.formula import columns_in, pythonic

Array = NDArray[np.float64]

_CONTEXT = {"abs": np.abs, "sqrt": np.sqrt, "factor": lambda values: values.astype("category")}
# Up to this many combinations of values are encoded once, and then looked up for each row.
_MOST_CELLS = 200


class Axis(NamedTuple):
    """The values that a column takes in a grid."""

    name: str
    values: tuple[Any, ...]
    dtype: Any
    is_categorical: bool

    @classmethod
    def of(cls, column: pd.Series, values: Any) -> "Axis":
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        return cls(str(column.name), tuple(values.tolist()), values.dtype, is_categorical)


Grid = tuple[Axis, ...]


@dataclass(frozen=True, eq=False)
class Coding:
    """The columns of some terms, with the levels and scales of the fitted rows.

    `terms` has each term but the intercept, as the expressions that it multiplies, and its columns.
    `factors` are those of the expressions that have levels.
    """

    text: str
    names: list[str]
    terms: dict[tuple[str, ...], list[int]]
    factors: frozenset[str]
    encoder: Callable[[pd.DataFrame, bool], Array]

    def encode(self, rows: pd.DataFrame, *, every_level: bool = False) -> Array:
        """With `every_level`, a factor's first level has a column too."""
        if found := _on_grid(self.text, rows):
            return encode_grid(self, found[0], every_level=every_level)[found[1]]
        return self.encoder(rows, every_level)

    @property
    def has_interactions(self) -> bool:
        return any(len(term) > 1 for term in self.terms)


def code(text: str, rows: pd.DataFrame) -> tuple[Coding, Any]:
    """The coding of the terms in `text`, and their columns, which may be sparse."""
    if found := _on_grid(text, rows):
        coding, values = _code_grid(text, found[0])
        return coding, values[found[1]]
    return _code(text, rows, "sparse")  # It may have too many columns to hold.


@lru_cache(maxsize=32)
def encode_grid(coding: Coding, grid: Grid, *, every_level: bool = False) -> Array:
    """A row for each combination of values. The last axis changes fastest."""
    values = coding.encoder(_table(grid), every_level)
    values.flags.writeable = False
    return values


def _on_grid(text: str, rows: pd.DataFrame) -> tuple[Grid, Indices] | None:
    """The grid of the columns' values and each row's cell, if the terms depend on nothing else."""
    if re.search(r"\w *\(", text):  # A function such as `scale` depends on all the rows.
        return None
    grid: list[Axis] = []
    cells = np.zeros(len(rows), np.intp)
    for name in dict.fromkeys(columns_in(text)):
        codes, values = codes_of(column := rows[name])
        if _size(grid) * len(values) > _MOST_CELLS:
            return None
        grid.append(Axis.of(column, values))
        cells = cells * len(values) + codes
    return tuple(grid), cells


def _size(grid: Iterable[Axis]) -> int:
    return math.prod(len(axis.values) for axis in grid)


def _table(grid: Grid) -> pd.DataFrame:
    columns = {}
    for axis, codes in zip(grid, np.indices([len(a.values) for a in grid]), strict=True):
        values = pd.Index(axis.values, dtype=axis.dtype)
        columns[axis.name] = (
            pd.Categorical.from_codes(codes.ravel(), values)
            if axis.is_categorical
            else values.take(codes.ravel())
        )
    return pd.DataFrame(columns, index=range(_size(grid)))


@lru_cache(maxsize=128)
def _code_grid(text: str, grid: Grid) -> tuple[Coding, Any]:
    if text == "1":
        return _one_way(text, ())
    if grid and text == grid[0].name and grid[0].is_categorical:
        return _one_way(text, grid[0].values)
    coding, matrix = _code(text, _table(grid), "numpy")
    return coding, np.asarray(matrix)


def _one_way(text: str, levels: tuple[Any, ...]) -> tuple[Coding, Array]:
    """The intercept and any one factor. On these, formulaic takes longer than a whole small fit."""
    names = ["Intercept", *(f"{text}[T.{level}]" for level in levels[1:])]
    terms: dict[tuple[str, ...], list[int]] = {(text,): [*range(1, len(names))]} if levels else {}
    factors = frozenset(term[0] for term in terms)
    values = np.eye(len(names))
    values[:, 0] = 1
    return Coding(text, names, terms, factors, partial(_dummies, text, levels)), values


def _dummies(factor: str, levels: tuple[Any, ...], rows: pd.DataFrame, every_level: bool) -> Array:
    marks = (is_among(rows[factor], [level]) for level in levels[0 if every_level else 1 :])
    return np.column_stack([np.ones(len(rows)), *marks])


def _code(text: str, rows: pd.DataFrame, output: str) -> tuple[Coding, Any]:
    with np.errstate(all="ignore"):
        matrix = model_matrix(
            pythonic(text), rows, context=_CONTEXT, na_action="ignore", output=output
        )
    spec = matrix.model_spec
    terms = {tuple(map(str, t.factors)): own for t, own in spec.term_indices.items() if t.degree}
    kinds = spec.encoder_state.items()
    factors = frozenset(name for name, (kind, _) in kinds if kind.value == "categorical")
    return Coding(text, list(spec.column_names), terms, factors, partial(_encode, spec)), matrix


def _encode(spec: ModelSpec, rows: pd.DataFrame, every_level: bool) -> Array:
    if every_level:
        spec = spec.update(ensure_full_rank=False, structure=None)
    return np.asarray(spec.get_model_matrix(rows, context=_CONTEXT, output="numpy"), np.float64)
