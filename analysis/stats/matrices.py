"""A formula's design matrices, built from a table as R builds them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import FormulaicError
from numpy.typing import NDArray

from hunchlab.analysis.data.formula import Formula, RandomTerm, bad_formula, indicators, pythonic

MAX_COLUMNS = 200
_CONTEXT = {"abs": np.abs, "sqrt": np.sqrt, "factor": lambda values: values.astype("category")}


@dataclass(frozen=True)
class RandomBlock:
    """One random term's effects, shape (trials, effects), and each trial's level of its group."""

    group: str
    names: list[str]
    values: NDArray[np.float64]
    levels: NDArray[np.intp]

    @property
    def n_levels(self) -> int:
        return int(self.levels.max()) + 1


@dataclass(frozen=True)
class Coding:
    """How rows become the columns of some terms, with the levels and scales of the fitted rows."""

    spec: Any  # formulaic's ModelSpec

    def encode(self, rows: pd.DataFrame, *, every_level: bool = False) -> NDArray[np.float64]:
        """With `every_level`, a factor's first level has a column too."""
        spec = (
            self.spec.update(ensure_full_rank=False, structure=None) if every_level else self.spec
        )
        return np.asarray(spec.get_model_matrix(rows, context=_CONTEXT).toarray(), np.float64)

    def terms(self) -> dict[tuple[str, ...], list[int]]:
        """Each term but the intercept, as the expressions that it multiplies, and its columns."""
        columns = self.spec.term_indices.items()
        return {tuple(map(str, term.factors)): own for term, own in columns if term.degree}

    @property
    def has_interactions(self) -> bool:
        return any(len(term) > 1 for term in self.terms())

    def is_factor(self, expression: str) -> bool:
        return bool(self.spec.encoder_state[expression][0].value == "categorical")


@dataclass(frozen=True)
class Matrices:
    """A formula's matrices. `aliased` names fixed effects left out as copies of the others.

    `kept` says which columns of `coding` are in `fixed`, and `copies` makes the others from them.
    """

    response: NDArray[np.float64]
    fixed: NDArray[np.float64]
    names: list[str]
    aliased: list[str]
    random: list[RandomBlock]
    rows: pd.DataFrame
    coding: Coding
    kept: NDArray[np.bool_]
    copies: NDArray[np.float64]
    logistic: bool = False


def complete_rows(formula: Formula, trials: pd.DataFrame) -> pd.DataFrame:
    """The formula's columns, without the rows that lack one of them."""
    conditions = trials[formula.factor]
    for condition, name in indicators(list(conditions.cat.categories), formula.factor).items():
        if name in formula.columns() and name not in trials:
            trials = trials.assign(**{name: (conditions == condition).astype(float)})
    if absent := [name for name in formula.columns() if name not in trials]:
        known = ", ".join(map(str, trials.columns))
        raise bad_formula(formula, f"the data have no column {absent[0]!r}. They have {known}")
    rows = trials[formula.columns()].dropna()
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.remove_unused_categories()
    return rows


def still_correlated(formula: Formula, rows: pd.DataFrame) -> list[RandomTerm]:
    """The terms such as `||` leaves of a factor: one term, whose several effects are correlated."""
    return [
        term
        for term in formula.random
        if term.effects != "1"
        and len(formula.terms(term.effects)) == 1
        and len(_matrix(formula, term.effects, rows)[1]) > 1
    ]


def build_matrices(formula: Formula, rows: pd.DataFrame) -> Matrices:
    """The matrices of `formula` on `complete_rows`, with R's treatment coding.

    A condition is named by itself, and a level of another factor as `factor[level]`.
    """
    response, *_ = _matrix(formula, f"0 + I({formula.response})", rows)
    if response.shape[1] != 1:
        raise bad_formula(formula, f"the response {formula.response} is not a column of numbers")
    fixed, names, coding = _matrix(formula, formula.fixed, rows)
    kept = _independent_columns(fixed)
    random = []
    coded = {each: _matrix(formula, each, rows) for each in {t.effects for t in formula.random}}
    for term in formula.random:
        values, effects, _ = coded[term.effects]
        levels = rows.groupby(term.group.split(":"), observed=True).ngroup().to_numpy()
        random.append(RandomBlock(term.group, effects, values, levels))
    return Matrices(
        response=response[:, 0],
        fixed=fixed[:, kept],
        names=[name for name, keep in zip(names, kept, strict=True) if keep],
        aliased=[name for name, keep in zip(names, kept, strict=True) if not keep],
        random=sorted(random, key=lambda block: -block.n_levels),
        rows=rows,
        coding=coding,
        kept=kept,
        copies=np.linalg.lstsq(fixed[:, kept], fixed[:, ~kept])[0].astype(np.float64),
        logistic=formula.logistic,
    )


def _matrix(
    formula: Formula, terms: str, rows: pd.DataFrame
) -> tuple[NDArray[np.float64], list[str], Coding]:
    try:
        with np.errstate(all="ignore"):
            matrix = model_matrix(
                pythonic(terms), rows, context=_CONTEXT, na_action="ignore", output="sparse"
            )
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        raise bad_formula(formula, str(error).splitlines()[0].rstrip(".")) from error
    if not 0 < matrix.shape[1] <= MAX_COLUMNS:
        raise bad_formula(
            formula, f"{terms} makes {matrix.shape[1]} columns; use 1 to {MAX_COLUMNS}"
        )
    values = matrix.toarray().astype(np.float64)
    if not np.isfinite(values).all():
        raise bad_formula(
            formula, f"{terms} is infinite or undefined for some trials, as log(0) is"
        )
    names = [_term_name(name, formula.factor) for name in matrix.model_spec.column_names]
    return values, names, Coding(matrix.model_spec)


def _term_name(column: str, factor: str) -> str:
    if column == "Intercept":
        return "(Intercept)"
    column = re.sub(rf"(?<![^:]){factor}\[(?:T\.)?(.*?)\](?=:|$)", r"\1", column)
    return column.replace("[T.", "[").replace(" ** ", "^")


def _independent_columns(matrix: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which columns add something to those before them, which is how R drops aliased ones."""
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    kept = np.zeros(matrix.shape[1], dtype=bool)
    basis = np.empty((len(triangle), 0))
    for index, column in enumerate(triangle.T):
        rest = column - basis @ (basis.T @ column)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            kept[index] = True
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept
