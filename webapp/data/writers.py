"""Write batches of rows as CSV or Parquet."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hunchlab.experiments.columns import Column, spreadsheet_text
from hunchlab.webapp.data.records import Batch

ROW_GROUP_BYTES = 4_000_000

# A spreadsheet that expects another separator starts a new cell at these, quoted or not.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[=+\-@])')
_TYPED_BY_PARTICIPANTS = ("gender", "comments")

Show = Callable[[Any], str | None]


def write_csv(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    """A table in which no text can act as a formula."""
    shows = {column.name: _show_in_spreadsheet(column) for column in columns}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(shows)
        file.writelines(_csv_text(batch, shows) for batch in batches)


def write_parquet(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    """A typed table with each text as it was written, and each column's description."""
    import pyarrow
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    types = {
        "text": pyarrow.string(),
        "integer": pyarrow.int64(),
        "number": pyarrow.float64(),
        "boolean": pyarrow.bool_(),
        "time": pyarrow.timestamp("ms", tz="UTC"),
    }
    schema = pyarrow.schema(
        pyarrow.field(c.name, types[c.type], metadata={"description": c.description})
        for c in columns
    )
    options = (
        arrow_csv.ReadOptions(column_names=schema.names, use_threads=False),
        arrow_csv.ParseOptions(newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    shows = {column.name: _SHOW_BY_TYPE.get(column.type) for column in columns}
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        # Given Python values instead of CSV, Arrow would load pandas.
        for group in _row_groups(_csv_text(batch, shows) for batch in batches):
            writer.write_table(arrow_csv.read_csv(group, *options))


def _row_groups(texts: Iterable[str]) -> Iterator[io.BytesIO]:
    group = bytearray()
    for text in texts:
        group += text.encode()
        if len(group) >= ROW_GROUP_BYTES:
            yield io.BytesIO(group)
            group.clear()
    if group:
        yield io.BytesIO(group)


def _csv_text(batch: Batch, shows: Mapping[str, Show | None]) -> str:
    cells = [_show_all(batch[name], show) if show else batch[name] for name, show in shows.items()]
    text = io.StringIO(newline="")
    csv.writer(text).writerows(zip(*cells, strict=True))
    return text.getvalue()


def _show_all(values: Sequence[Any], show: Show) -> Iterable[str | None]:
    # Most columns hold few distinct values.
    shown = {value: show(value) for value in set(values) - {None}}
    return map(shown.get, values)


def _show_in_spreadsheet(column: Column) -> Show | None:
    if column.name in _TYPED_BY_PARTICIPANTS:
        return lambda text: _INNER_FORMULA.sub("'", spreadsheet_text(text))
    return spreadsheet_text if column.type == "text" else _SHOW_BY_TYPE.get(column.type)


_SHOW_BY_TYPE: dict[str, Show] = {
    "boolean": lambda value: "TRUE" if value else "FALSE",
    "time": lambda ms: datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds"),
}
