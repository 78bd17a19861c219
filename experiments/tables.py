"""Read a table's cells as text, from CSV, TSV, xlsx or Parquet as people really save them."""

import csv
import gzip
import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from hunchlab.experiments.errors import TableError

SEPARATORS = ",;\t|"
MAX_ROWS_ABOVE_HEADER = 50
MAX_BYTES = 500_000_000

# A workbook's number formats that add no more to a value than padding, grouping or a percent sign.
_PLAIN_FORMAT = re.compile(r"(general|\[red\]|_.|\\[-() ]|[0#?@,.;%() e+-])*", re.IGNORECASE)

Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    """Stripped cells under folded headers. `row_numbers` are those that a spreadsheet shows.

    `separator` is empty unless the file is text. `formatted` has the first row at which a column of
    a workbook shows more than its text says: a date, a fraction, a currency or a unit.
    """

    path: Path
    header: list[str]
    rows: Rows
    row_numbers: list[int]
    separator: str
    formatted: dict[str, int]


def fold(name: str) -> str:
    """A header or label without its letter case, stray spaces and choice of Unicode form."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_table(path: Path, *, expected: Collection[str]) -> Table:
    """The table whose header is the row that holds the most of the `expected` names."""
    wanted = {fold(name) for name in expected}
    _check_size(path, path.stat().st_size)
    suffix, separator = path.suffix.lower(), ""
    if suffix in (".xls", ".ods", ".sav", ".rds"):
        raise TableError(f"{path} is not CSV, TSV, xlsx or Parquet. Save it as one of those.")
    formatted: list[tuple[int, int]] = []
    if suffix == ".xlsx":
        lines, formatted = _workbook_lines(path, wanted)
    elif suffix == ".parquet":
        lines = _parquet_lines(path)
    else:
        lines, separator = _text_lines(path, wanted)
    rank, above = _find_header(lines, wanted)
    if rank == (0, 0):
        raise TableError(f"{path} is empty.")
    header, rows, row_numbers = _tabulate(path, lines[above:], first_row=above + 1)
    names = dict(enumerate(map(fold, lines[above]), start=1))
    first = {names.get(column, ""): row for row, column in reversed(formatted) if row > above + 1}
    return Table(path, header, rows, row_numbers, separator, first)


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise TableError(f"{path} holds over {MAX_BYTES:,} bytes, the most for a table. Split it.")


def _find_header(lines: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """The best header's counts of wanted names and of all names, and the rows above it."""
    names = [{fold(cell) for cell in row} - {""} for row in islice(lines, MAX_ROWS_ABOVE_HEADER)]
    ranks = [(len(row & wanted), len(row)) for row in names] or [(0, 0)]
    return max(ranks), ranks.index(max(ranks))


def _text_lines(path: Path, wanted: set[str]) -> tuple[Rows, str]:
    """The rows under the separator that gives the best header, and that separator."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        _check_size(path, len(content))
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TableError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or xlsx.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _damaged(path, error) from error

    def split(text: str, separator: str, *, strict: bool) -> Iterable[list[str]]:
        stream = io.StringIO(text, newline=None)
        return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)

    top = text[: csv.field_size_limit()]
    separator = max(SEPARATORS, key=lambda s: _find_header(split(top, s, strict=False), wanted)[0])
    lines: Rows = []
    try:
        # Unless it is strict, the reader lets an unclosed quote swallow the rows that follow.
        lines.extend(split(text, separator, strict=True))
    except csv.Error as error:
        raise TableError(
            f"{path}, row {len(lines) + 1} cannot be read ({error}). Look for a quotation mark "
            "that is not closed, or that has more text after it."
        ) from error
    return lines, separator


def _workbook_lines(path: Path, wanted: set[str]) -> tuple[Rows, list[tuple[int, int]]]:
    """The rows of the sheet with the best header, and the row and column of its formatted cells."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            _check_size(path, sum(part.file_size for part in ZipFile(file).infolist()))
            warnings.simplefilter("ignore")  # They concern styles, which we do not read.
            sheets, formatted = {}, {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs store the wrong ones.
                sheets[sheet.title], formatted[sheet.title] = _sheet_lines(sheet.rows)
    except (BadZipFile, KeyError, SyntaxError, ValueError, zlib.error) as error:
        raise _damaged(path, error) from error
    ranks = {title: _find_header(lines, wanted)[0] for title, lines in sheets.items()}
    best = max(ranks, key=ranks.__getitem__)
    if rivals := [t for t in ranks if t != best and ranks[t][0] == ranks[best][0] > 0]:
        raise TableError(
            f"{path} has such a table in both sheets {best!r} and {rivals[0]!r}. "
            "Put all the rows in one sheet, or save the sheet that you mean by itself."
        )
    width = max(map(len, sheets[best][:MAX_ROWS_ABOVE_HEADER]), default=0)
    lines = [line + [""] * (width - len(line)) if line else line for line in sheets[best]]
    return lines, formatted[best]


def _sheet_lines(rows: Iterable[Sequence[Any]]) -> tuple[Rows, list[tuple[int, int]]]:
    lines, formatted = [], []
    for row in rows:
        values = [cell.value for cell in row]
        for index, cell in enumerate(row):
            if cell.value is None or cell.data_type not in ("n", "d"):
                continue
            if cell.data_type == "d" or not _PLAIN_FORMAT.fullmatch(cell.number_format):
                formatted.append((cell.row, cell.column))
            elif "%" in cell.number_format:  # A typed 30% is stored as 0.3.
                values[index] = f"{100 * cell.value:.14g}%"
        lines.append(values)
    return _as_text(lines), formatted


def _parquet_lines(path: Path) -> Rows:
    from pyarrow import ArrowException, parquet

    try:
        table = parquet.ParquetFile(path).read()
    except ArrowException as error:
        raise _damaged(path, error) from error
    _check_size(path, table.nbytes)
    columns = (column.to_pylist() for column in table.columns)
    return _as_text([table.column_names, *zip(*columns, strict=True)])


def _damaged(path: Path, error: Exception) -> TableError:
    reason = str(error).rstrip(".")
    return TableError(f"{path} is not a readable {path.suffix} file: {reason}. Save it again.")


def _as_text(rows: Iterable[Sequence[object]]) -> Rows:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _tabulate(path: Path, lines: Rows, *, first_row: int) -> tuple[list[str], Rows, list[int]]:
    header = [fold(cell) for cell in lines[0]]
    named = [index for index, name in enumerate(header) if name]
    names = [header[index] for index in named]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise TableError(f"{path} has two columns named {repeated!r}. Rename one.")
    rows, row_numbers = [], []
    for number, line in enumerate(lines[1:], start=first_row + 1):
        cells = list(map(str.strip, line))
        if not any(cells):
            continue
        if len(cells) <= named[-1] or any(cells[len(header) :]):
            raise TableError(
                f"{path}, row {number} has {len(cells)} cells under a header of {len(header)}. "
                "Put quotes round any text that holds the separator, or remove the row."
            )
        rows.append(cells if len(cells) == len(named) else [cells[index] for index in named])
        row_numbers.append(number)
    return names, rows, row_numbers
