"""Get the columns of a file of trials, whichever program wrote it."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from hunchlab.analysis.data.columns import Cells, table_cells
from hunchlab.analysis.data.jspsych import json_cells
from hunchlab.analysis.data.qualtrics import response_rows
from hunchlab.errors import TableError
from hunchlab.tables import Table, fold, read_table

_R_SUFFIXES = (".rds", ".rda", ".rdata")
_STAT_SUFFIXES = (".sav", ".zsav", ".dta")


def read_cells(
    path: Path, *, expected: Collection[str], required: Collection[str]
) -> tuple[dict[str, Cells], list[str]]:
    """The columns by folded header, and notes. The arguments are those of `read_table`."""
    # These readers' libraries are slow to import, and most analyses need neither.
    if path.suffix.lower() in _STAT_SUFFIXES:
        from hunchlab.analysis.data.stat_files import stat_cells

        return stat_cells(path), []
    if path.suffix.lower() in _R_SUFFIXES:
        from hunchlab.analysis.data.r_files import r_frames

        frames = r_frames(path)
        best = _best_frame(path, frames, expected, required)
        return frames[best], _unread(path, "data frames", [name for name in frames if name != best])
    if path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl")):
        return json_cells(path), []
    table = read_table(path, expected=expected, required=required)
    cells, notes = response_rows(_table_cells(table))
    return cells, notes + _unread(path, "sheets", table.other_sheets)


def _table_cells(table: Table) -> dict[str, Cells]:
    text = pd.DataFrame(table.rows, index=table.row_numbers, columns=table.header, dtype=object)
    return {name: table_cells(table, text[name]) for name in text}


def _best_frame(
    path: Path,
    frames: Mapping[str, Mapping[str, Cells]],
    expected: Collection[str],
    required: Collection[str],
) -> str:
    wanted, needed = set(map(fold, expected)), set(map(fold, required))
    counts = {name: len(wanted.intersection(cells)) for name, cells in frames.items()}
    best = max(counts, key=counts.__getitem__)
    for name, cells in frames.items():
        if name != best and (needed <= cells.keys() or counts[name] == counts[best]):
            raise TableError(
                f"{path} has several data frames that may be the trials, such as {best!r} and "
                f"{name!r}. Save the one that you mean by itself, with saveRDS."
            )
    return best


def _unread(path: Path, parts: str, names: list[str]) -> list[str]:
    listed = ", ".join(map(repr, names))
    note = f"These {parts} of {path.name} lack its columns, and were not read: {listed}."
    return [note] if names else []
