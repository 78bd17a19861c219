"""Read the data frames in an R file. The bytes are parsed in Python, and no R code is run."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata import conversion, parser

from hunchlab.analysis.data.columns import Cells, frame_cells, with_labels
from hunchlab.errors import TableError
from hunchlab.tables import MAX_CELLS, check_size, fold

MAX_R_BYTES = 100_000_000
_PACKINGS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_WORKSPACES = (b"RDX", b"RDA", b"RDB")
_OBJECTS = (b"X\n", b"A\n", b"A\r", b"B\n")


def r_frames(path: Path) -> dict[str, dict[str, Cells]]:
    """Each data frame of an .rds or .rda file, by its name."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern classes, such as dates, that we ignore.
            frames = dict(_frames(path))
    except TableError:
        raise
    except Exception as error:  # rdata has no errors of its own, and fails wherever it stands.
        raise TableError(
            f"{path} is damaged, or holds something that only R can read ({str(error)[:100]}). "
            "Save the data frame by itself, with saveRDS."
        ) from error
    if not frames:
        raise TableError(f"{path} holds no data frame. Save one in it, as with saveRDS(trials).")
    return frames


def _frames(path: Path) -> Iterator[tuple[str, dict[str, Cells]]]:
    content = _unpacked(path)
    parsed = parser.parse_data(content, altrep_constructor_dict=_bounded_sequences(path))
    is_workspace = content.startswith(_WORKSPACES)
    for name, found in (_pairs(parsed.object) if is_workspace else {"": parsed.object}).items():
        classes = _pairs(found.attributes).get("class")
        if classes and b"data.frame" in (each.value for each in classes.value):
            yield name, _cells(str(path), found, parsed)


def _unpacked(path: Path) -> bytes:
    """The bytes inside, since rdata would unpack them without limit."""
    with path.open("rb") as file:
        start = file.read(8)
    unpack = next((how for mark, how in _PACKINGS.items() if start.startswith(mark)), io.FileIO)
    with unpack(path) as file:
        content: bytes = file.read(MAX_R_BYTES + 1)
    check_size(path, len(content), MAX_R_BYTES)
    if not content.startswith(_WORKSPACES + _OBJECTS):
        raise ValueError("it does not begin as R's files do")
    return content


def _bounded_sequences(path: Path) -> Mapping[bytes, Any]:
    """R stores `1:n` in a few bytes, however long it is."""
    total = 0.0

    def bounded(expand: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def checked(state: Any) -> Any:
            nonlocal total
            total += abs(state.value[0])
            if not total <= MAX_CELLS:
                raise TableError(f"{path} has over {MAX_CELLS:,} cells, the most for a table.")
            return expand(state)

        return checked

    return {
        name: bounded(expand) if name.startswith(b"compact_") else expand
        for name, expand in parser.DEFAULT_ALTREP_MAP.items()
    }


def _pairs(node: Any) -> dict[str, Any]:
    """The entries of a pairlist, which is how R stores a workspace and an object's attributes."""
    entries = {}
    while node is not None and node.tag is not None:
        symbol = node.tag.referenced_object or node.tag
        entries[symbol.value.value.decode(errors="replace")], node = node.value
    return entries


def _cells(source: str, frame: Any, parsed: Any) -> dict[str, Cells]:
    """Column by column, since only then can one that is a list or a matrix be left aside."""

    def plain(vector: Any) -> pd.Series:
        bare = replace(vector, attributes=None, info=replace(vector.info, object=False))
        values = conversion.convert(replace(parsed, object=bare), default_encoding="utf-8")
        return pd.Series(np.ma.asarray(values).tolist(), dtype=object)

    kinds, columns, labels = parser.RObjectType, [], {}
    for header, vector in zip(plain(_pairs(frame.attributes)["names"]), frame.value, strict=True):
        marks = _pairs(vector.attributes)
        is_vector = vector.info.type in (kinds.LGL, kinds.INT, kinds.REAL, kinds.STR)
        if not is_vector or ("dim" in marks and marks["dim"].value[1:].prod() != 1):
            continue
        values = plain(vector)
        if "class" in marks and "integer64" in set(plain(marks["class"])):
            whole = vector.value.astype(np.float64).view(np.int64)  # Stored in a double's bits.
            values = pd.Series(whole, dtype=object).mask(whole == np.iinfo(np.int64).min)
        if "levels" in marks:
            values = values.map(dict(enumerate(plain(marks["levels"]), start=1)))
        # haven keeps SPSS's and Stata's labels and missing values as attributes.
        if "na_values" in marks:
            values = values.mask(values.isin(plain(marks["na_values"])))
        if "na_range" in marks:
            values = values.mask(values.astype(float).between(*plain(marks["na_range"])))
        if "labels" in marks and (names := _pairs(marks["labels"].attributes).get("names")):
            labels[fold(header)] = dict(zip(plain(marks["labels"]), plain(names), strict=True))
        columns.append(values.rename(header))
    table = pd.concat(columns, axis=1) if columns else pd.DataFrame()
    table.index += 1
    return with_labels(frame_cells(source, table), labels)
