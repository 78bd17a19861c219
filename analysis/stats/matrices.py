"""A formula's design matrices, built from a table as R builds them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from numpy.typing import NDArray
from scipy import sparse

from hunchlab.analysis.data.codes import categories_of, group_numbers, is_among
from hunchlab.analysis.data.formula import Formula, RandomTerm, bad_formula, indicators
from hunchlab.analysis.stats.coding import Coding, code

MAX_COLUMNS = 200


@dataclass(frozen=True)
class RandomBlock:
    """One random term's effects, shape (trials, effects), and each trial's level of its group."""

    group: str
    names: list[str]
    values: NDArray[np.float64]
    levels: NDArray[np.intp]

    @cached_property
    def n_levels(self) -> int:
        return int(self.levels.max()) + 1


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
    used, index = formula.columns(), trials.index
    columns = {name: trials[name].array for name in used if name in trials}
    lacking = np.any([values.isna() for values in columns.values()], axis=0)
    if len(columns) < len(used):
        columns |= _indicator_columns(formula, trials)
    if lacking.any():
        columns, index = {name: each[~lacking] for name, each in columns.items()}, index[~lacking]
    # Arrow, where pandas would keep the names, is slow to fill and to search.
    table = pd.DataFrame(dict(enumerate(_trimmed(columns[n]) for n in used)), index, copy=False)
    table.columns = pd.Index(used, object)
    return table


def _indicator_columns(formula: Formula, trials: pd.DataFrame) -> dict[str, Any]:
    """The formula's columns that the trials lack. Each must mark one condition."""
    conditions, used = trials[formula.factor], formula.columns()
    derived = {
        name: is_among(conditions, [condition]).astype(float)
        for condition, name in indicators(categories_of(conditions), formula.factor).items()
        if name in used and name not in trials
    }
    if absent := [name for name in used if name not in trials and name not in derived]:
        known = ", ".join(map(str, [*trials.columns, *derived]))
        raise bad_formula(formula, f"the data have no column {absent[0]!r}. They have {known}")
    return derived


def _trimmed(values: Any) -> Any:
    """Without any categories that no row has."""
    if not isinstance(values, pd.Categorical):
        return values
    is_whole = np.bincount(values.codes, minlength=len(values.categories)).all()
    return values if is_whole else values.remove_unused_categories()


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
    response = _response(formula, rows)
    fixed, names, coding = _matrix(formula, formula.fixed, rows)
    kept = _independent_columns(fixed)
    random = []
    coded = {each: _matrix(formula, each, rows) for each in {t.effects for t in formula.random}}
    for term in formula.random:
        values, effects, _ = coded[term.effects]
        levels = group_numbers(rows, term.group.split(":"))
        random.append(RandomBlock(term.group, effects, values, levels))
    return Matrices(
        response=response,
        fixed=fixed[:, kept],
        names=[name for name, keep in zip(names, kept, strict=True) if keep],
        aliased=[name for name, keep in zip(names, kept, strict=True) if not keep],
        random=sorted(random, key=lambda block: -block.n_levels),
        rows=rows,
        coding=coding,
        kept=kept,
        copies=_copies(fixed, kept),
        logistic=formula.logistic,
    )


def _response(formula: Formula, rows: pd.DataFrame) -> NDArray[np.float64]:
    if formula.response in rows and (column := rows[formula.response]).dtype == float:
        return _finite(formula, formula.response, column.to_numpy())
    response, *_ = _matrix(formula, f"0 + I({formula.response})", rows)
    if response.shape[1] != 1:
        raise bad_formula(formula, f"the response {formula.response} is not a column of numbers")
    return response[:, 0]


def _copies(fixed: NDArray[np.float64], kept: NDArray[np.bool_]) -> NDArray[np.float64]:
    if kept.all():
        return np.empty((len(kept), 0))
    return np.linalg.lstsq(fixed[:, kept], fixed[:, ~kept])[0].astype(np.float64)


def _matrix(
    formula: Formula, terms: str, rows: pd.DataFrame
) -> tuple[NDArray[np.float64], list[str], Coding]:
    try:
        coding, matrix = code(terms, rows)
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        raise bad_formula(formula, str(error).splitlines()[0].rstrip(".")) from error
    if not 0 < matrix.shape[1] <= MAX_COLUMNS:
        raise bad_formula(
            formula, f"{terms} makes {matrix.shape[1]} columns; use 1 to {MAX_COLUMNS}"
        )
    values = np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
    names = [_term_name(name, formula.factor) for name in coding.names]
    return _finite(formula, terms, values), names, coding


def _finite(formula: Formula, terms: str, values: NDArray[np.float64]) -> NDArray[np.float64]:
    if not np.isfinite(values).all():
        raise bad_formula(
            formula, f"{terms} is infinite or undefined for some trials, as log(0) is"
        )
    return values


def _term_name(column: str, factor: str) -> str:
    if column == "Intercept":
        return "(Intercept)"
    column = re.sub(rf"(?<![^:]){factor}\[(?:T\.)?(.*?)\](?=:|$)", r"\1", column)
    return column.replace("[T.", "[").replace(" ** ", "^")


def _independent_columns(matrix: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which columns add something to those before them, which is how R drops aliased ones."""
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    least = 1e-7 * np.linalg.norm(triangle, axis=0)
    kept = np.zeros(matrix.shape[1], dtype=bool)
    kept[: len(triangle)] = np.abs(triangle.diagonal()) > least[: len(triangle)]
    if kept.all():
        return kept
    basis = np.empty((len(triangle), 0))
    for index, column in enumerate(triangle.T):
        rest = column - basis @ (basis.T @ column)
        kept[index] = np.linalg.norm(rest) > least[index]
        if kept[index]:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return kept
