"""Turn a table with a row for each participant into one with a row for each trial."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import pandas as pd

from hunchlab.analysis.data.columns import Cells, header_list
from hunchlab.errors import TableError
from hunchlab.tables import MAX_CELLS, fold


def lengthen(
    cells: Mapping[str, Cells], pattern: str, *, role: str, outcome: str, apart: Collection[str]
) -> dict[str, Cells]:
    """A row for each cell of the columns that match the glob, but for those set `apart`.

    The column `outcome` has the cell, and `role` its header. Rows are labelled as an error should
    name them: `5, column B`.
    """
    first = next(iter(cells.values()))
    stacked = [
        column.calculated().unlabelled()
        for header, column in cells.items()
        if header not in apart and fnmatchcase(header, fold(pattern))
    ]
    if not stacked:
        raise TableError(
            f"No column of {first.source} matches --wide {pattern!r}. It has: {header_list(cells)}."
        )
    matched = {column.header for column in stacked}
    others = {header: column for header, column in cells.items() if header not in matched}
    for name in {role, outcome}.intersection(others):
        as_items = ", or give --column condition=condition to read the wide columns as items"
        raise TableError(
            f"{first.source} has a column called {name}, which --wide would make too. Rename it"
            f"{as_items if name == 'condition' else ''}."
        )
    if len(first.text) * len(stacked) * (len(others) + 2) > MAX_CELLS:
        raise TableError(
            f"With a row for each trial, {first.source} would have over {MAX_CELLS:,} cells, the "
            "most for a table. Remove the columns that you do not need."
        )
    _refuse_summary_row(stacked)
    rows = first.text.index.repeat(len(stacked))
    headers = [column.spelling for column in stacked] * len(first.text)
    index = pd.Index([f"{row}, column {h}" for row, h in zip(rows, headers, strict=True)])
    long = {header: _repeated(column, rows, index) for header, column in others.items()}
    long[role] = Cells(first.source, role, pd.Series(headers, index, object), True)
    long[outcome] = _stacked(stacked, outcome, index)
    return long


def _refuse_summary_row(columns: Sequence[Cells]) -> None:
    """A last row of sums or means needs no label, and would pass for a participant."""
    text = pd.concat([column.text.str.replace(",", ".") for column in columns], axis=1)
    values = text.apply(pd.to_numeric, errors="coerce").astype(float)
    above, last = values.iloc[:-1], values.iloc[-1]
    # With few or constant answers, a person's may equal the sums or the means by chance.
    varied = (above.nunique() > 1).all() and above.count().min() >= 3
    for name, summary in (("sums", above.sum()), ("means", above.mean())):
        telling = (summary > above.max()).all() if name == "sums" else (summary % 1 > 0).any()
        if varied and telling and len(columns) > 1 and ((last - summary).abs() < 0.00501).all():
            raise TableError(
                f"{columns[0].source}, row {text.index[-1]} holds the {name} of the rows above "
                "it. Remove it."
            )


def _repeated(column: Cells, rows: pd.Index, index: pd.Index) -> Cells:
    text = column.text.loc[rows].set_axis(index)
    codes = None if column.codes is None else column.codes.loc[rows].set_axis(index)
    return replace(column, text=text, codes=codes, gaps=text[rows.isin(column.gaps.index)])


def _stacked(columns: Sequence[Cells], header: str, index: pd.Index) -> Cells:
    text = pd.concat([column.text for column in columns], axis=1).to_numpy().ravel()
    first = columns[0]
    return Cells(first.source, header, pd.Series(text, index, object), first.point_is_decimal)
