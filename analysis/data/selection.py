"""Keep only some of a table's rows."""

from collections.abc import Collection, Mapping

import pandas as pd

from hunchlab.analysis.data.columns import Cells, header_list
from hunchlab.errors import TableError
from hunchlab.tables import fold

Where = Mapping[str, Collection[str]]


class NoTrialsError(TableError):
    """A table with nothing to analyse, which matters only if no other has anything."""


def keep_rows(cells: Mapping[str, Cells], kept: pd.Series) -> dict[str, Cells]:
    rows = kept.index[kept]
    return {header: column.of_rows(rows) for header, column in cells.items()}


def select_rows(cells: dict[str, Cells], where: Where, source: str) -> dict[str, Cells]:
    """The rows that have one of the listed values in each of the columns."""
    for header, values in where.items():
        if fold(header) not in cells:
            raise TableError(
                f"{source} has no column {header!r} to choose rows by. "
                f"It has: {header_list(cells)}."
            )
        column = cells[fold(header)].calculated()
        kept = pd.concat([column.equals(value) for value in values], axis=1).any(axis=1)
        if not kept.any():
            found = ", ".join(repr(cell[:40]) for cell in column.text.unique()[:12])
            raise NoTrialsError(
                f"{source} has no row left where {_condition(header, values)}. It has: {found}."
            )
        cells = keep_rows(cells, kept)
    return cells


def unmatched(cells: Mapping[str, Cells], where: Where) -> set[tuple[str, str]]:
    """The headers and values that no row has."""
    return {
        (header, value)
        for header, values in where.items()
        for value in values
        if fold(header) not in cells or not cells[fold(header)].equals(value).any()
    }


def describe(where: Where) -> str:
    return ", and ".join(_condition(header, values) for header, values in where.items())


def _condition(header: str, values: Collection[str]) -> str:
    return f"{header} is {' or '.join(map(repr, values))}"
