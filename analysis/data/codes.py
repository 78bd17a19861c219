"""Columns as whole numbers. `power` analyses thousands of tables, and pandas is slow on each."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def codes_of(column: pd.Series) -> tuple[Indices, Any]:
    """Each row's place among the categories or sorted values, and those. -1 is missing."""
    if isinstance(values := column.array, pd.Categorical):
        return values.codes.astype(np.intp), values.categories
    codes, distinct = pd.factorize(column, sort=True)
    return codes, distinct


def categories_of(column: pd.Series) -> list[Any]:
    return list(codes_of(column)[1].tolist())


def varies(column: pd.Series) -> bool:
    """Whether a column without missing values has two different ones."""
    values = np.asarray(getattr(column.array, "codes", column))
    return bool((values != values[:1]).any())


def are_same(values: Any, others: Any) -> bool:
    """Whether two columns' arrays are equal. Categories must also be in the same order."""
    if isinstance(values, pd.Categorical) and isinstance(others, pd.Categorical):
        alike = values.dtype is others.dtype or values.categories.equals(others.categories)
        return alike and np.array_equal(values.codes, others.codes)
    return bool(values.equals(others))


def group_numbers(table: pd.DataFrame, columns: Iterable[str]) -> Indices:
    """The combinations of these columns that occur, numbered in order. None may be missing."""
    numbers = None
    for name in columns:
        codes, values = codes_of(table[name])
        if numbers is None:
            numbers = (np.bincount(codes) > 0).cumsum()[codes] - 1
        else:
            numbers = np.unique(numbers * len(values) + codes, return_inverse=True)[1]
    return np.zeros(len(table), np.intp) if numbers is None else numbers


def is_among(column: pd.Series, labels: Iterable[object]) -> Mask:
    wanted = set(labels)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.array.isin(np.array(list(wanted), object)), bool)
    codes, values = codes_of(column)
    return np.array([*(value in wanted for value in values.tolist()), False])[codes]


def is_complete(table: pd.DataFrame, columns: Iterable[str]) -> Mask:
    """Which rows have a value in each of these columns."""
    complete = np.ones(len(table), bool)
    for name in columns:
        complete &= ~np.asarray(table[name].array.isna())
    return complete


def chosen_rows(table: pd.DataFrame, chosen: Mask) -> pd.DataFrame:
    return table if chosen.all() else table[chosen]
