"""Write batches of rows as CSV or Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hunchlab.experiments.columns import Column
from hunchlab.experiments.spelling import Speller, speller
from hunchlab.webapp.data.records import Batch

ROW_GROUP_BYTES = 4_000_000


def write_csv(path: Path, columns: Sequence[Column], batches: Iterable[Batch]) -> None:
    """A table in which no text can act as a formula."""
    spellers = {column.name: speller(column) for column in columns}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(spellers)
        file.writelines(_csv_text(batch, spellers) for batch in batches)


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
    spellers = {c.name: None if c.type == "text" else speller(c) for c in columns}
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        # Given Python values instead of CSV, Arrow would load pandas.
        for group in _row_groups(_csv_text(batch, spellers) for batch in batches):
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


def _csv_text(batch: Batch, spellers: Mapping[str, Speller | None]) -> str:
    cells = [
        _spell_all(batch[name], spell) if spell else batch[name] for name, spell in spellers.items()
    ]
    text = io.StringIO(newline="")
    csv.writer(text).writerows(zip(*cells, strict=True))
    return text.getvalue()


def _spell_all(values: Sequence[Any], spell: Speller) -> Iterable[str | None]:
    # Most columns hold few distinct values.
    spelled = {value: spell(value) for value in set(values) - {None}}
    return map(spelled.get, values)
