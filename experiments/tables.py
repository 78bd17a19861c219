"""Read a table's cells as text, from CSV, TSV, xlsx or Parquet as people really save them."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

from hunchlab.experiments.errors import TableError

SEPARATORS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 50


@dataclass(frozen=True)
class Table:
    """Stripped cells under folded headers. `row_numbers` are those that a spreadsheet shows."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    row_numbers: list[int]
    separator: str


def fold(name: str) -> str:
    """A header or label without its letter case and stray spaces."""
    return "_".join(name.casefold().split())


def read_table(path: Path, *, expected: Collection[str]) -> Table:
    """The table whose header is the row that holds the most of the `expected` names."""
    wanted = {fold(name) for name in expected}
    try:
        candidates = [
            (_header_rank(row, wanted), -index, separator, rows, top)
            for separator, rows in _readings(path)
            for top in [list(islice(rows, MAX_ROWS_ABOVE_HEADER))]
            for index, row in enumerate(top)
        ]
        if not candidates:
            raise TableError(f"{path} is empty.")
        _, index, separator, rest, top = max(candidates, key=lambda candidate: candidate[:2])
        return _tabulate(path, [*top[-index:], *rest], separator, first_row=1 - index)
    except UnicodeDecodeError as error:
        raise TableError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or xlsx.") from error
    except (csv.Error, BadZipFile) as error:
        raise TableError(f"{path} cannot be read as a table: {error}.") from error


def _header_rank(row: Sequence[str], wanted: set[str]) -> tuple[int, int]:
    names = {fold(cell) for cell in row} - {""}
    return len(names & wanted), len(names)


def _readings(path: Path) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each way in which the file may hold rows: one per sheet, or one per separator."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from openpyxl import load_workbook

        for sheet in load_workbook(path, data_only=True).worksheets:
            yield "", _as_text(sheet.values)
    elif suffix == ".parquet":
        from pyarrow import parquet

        columns = parquet.read_table(path).to_pydict()
        yield "", _as_text([list(columns), *zip(*columns.values(), strict=True)])
    else:
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            yield separator, rows


def _as_text(rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    return (["" if cell is None else str(cell) for cell in row] for row in rows)


def _tabulate(path: Path, lines: list[list[str]], separator: str, *, first_row: int) -> Table:
    header = [fold(cell) for cell in lines[0]]
    named = [index for index, name in enumerate(header) if name]
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise TableError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    rows, row_numbers = [], []
    for number, line in enumerate(lines[1:], start=first_row + 1):
        cells = [cell.strip() for cell in line]
        if not any(cells):
            continue
        if len(cells) <= max(named, default=0) or any(cells[len(header) :]):
            raise TableError(
                f"{path}, row {number} has {len(cells)} cells under a header of {len(header)}. "
                "Put quotes round any text that holds the separator, or remove the row."
            )
        rows.append([cells[index] for index in named])
        row_numbers.append(number)
    return Table(path, [header[index] for index in named], rows, row_numbers, separator)
