"""Keep only some of a table's rows."""

from collections.abc import Collection, Mapping

import pandas as pd

from hunchlab.analysis.data.columns import Cells, header_list
from hunchlab.errors import TableError

Where = Mapping[str, Collection[str]]


class NoTrialsError(TableError):
    """A table with nothing to analyse, which matters only if no other has anything."""


def keep_rows(cells: Mapping[str, Cells], kept: pd.Series) -> dict[str, Cells]:
    rows = kept.index[kept]
    return {header: column.of_rows(rows) for header, column in cells.items()}


def select_rows(
    cells: Mapping[str, Cells], header: str, values: Collection[str], source: str
) -> dict[str, Cells]:
    """The rows that have one of the values in that column."""
    if header not in cells:
        raise TableError(
            f"{source} has no column {header!r} to choose rows by. It has: {header_list(cells)}."
        )
    column = cells[header].calculated()
    kept = pd.Series(False, column.text.index)
    for value in values:
        kept |= column.equals(value)
    if not kept.any():
        found = ", ".join(repr(cell[:40]) for cell in column.text.unique()[:12])
        raise NoTrialsError(
            f"{source} has no row left where {_condition(header, values)}. It has: {found}."
        )
    return keep_rows(cells, kept)


def describe(where: Where) -> str:
    return ", and ".join(_condition(header, values) for header, values in where.items())


def _condition(header: str, values: Collection[str]) -> str:
    return f"{header} is {' or '.join(map(repr, values))}"
