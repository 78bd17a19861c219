"""Turn a column of text into numbers, truth values or labels, without guessing."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hunchlab.experiments.columns import spreadsheet_text
from hunchlab.experiments.errors import TableError
from hunchlab.experiments.tables import fold

_MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"}
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0)
_TRUTH |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), 0.0)
_TRUTH |= dict.fromkeys(_MISSING, np.nan)
_DIGIT_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:e[-+]?\d{{1,2}})?", re.ASCII)


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


@dataclass(frozen=True)
class Cells:
    """One column's stripped text, indexed by row number.

    `point_is_decimal` says that the source cannot have used a point to group thousands.
    """

    source: str
    header: str
    text: pd.Series
    point_is_decimal: bool

    def error(self, cell: str, problem: str) -> TableError:
        """An error that names the first row holding `cell`."""
        row = (self.text == cell).idxmax()
        shown = repr(cell[:40]) if cell else "empty"
        return TableError(f"{self.source}, row {row}: {self.header} is {shown}{problem}")

    def numbers(self, *, low: float = -np.inf, high: float = np.inf, unit: str = "") -> pd.Series:
        """The cells as numbers from `low` to `high`. Empty cells and `NA` are missing."""
        values = self._readings(unit, high)
        for cell, value in values.items():
            if not low <= value <= high:
                bounds = f"{low:g} to {high:g}" if high < np.inf else f"{low:g} upwards"
                raise self.error(cell, f", off the scale of {bounds}. Correct or empty the cell.")
        return self.text.map(values).astype(float)

    def is_mostly_numbers(self) -> bool:
        counts = self.text.value_counts()
        filled = counts[[cell.casefold() not in _MISSING for cell in counts.index]]
        plain = [_plain(cell, "%") for cell in filled.index]
        numeric = [bool(_WITH_POINT.fullmatch(c) or _WITH_COMMA.fullmatch(c)) for c in plain]
        return bool(filled[numeric].sum() > filled.sum() / 2)

    def truths(self) -> pd.Series:
        """The cells as 1, 0 or missing."""
        return self._mapped(lambda cell: _TRUTH.get(cell.casefold()), ". Write true or false.")

    def labels(self) -> pd.Series:
        """The cells as they stand. An empty one is an error."""
        if (self.text == "").any():
            raise self.error("", ". Fill it in, or remove the row.")
        return self.text

    def identifiers(self) -> pd.Series:
        """Labels that no two people may share, so those that differ only in case are in doubt."""
        seen: dict[str, str] = {}
        for cell in self.labels().unique().tolist():
            if (twin := seen.setdefault(fold(cell), cell)) != cell:
                raise self.error(
                    cell,
                    f", and {twin!r} differs only in letter case or spaces. Spell them alike if "
                    "they are one person, or rename one.",
                )
        return self.text

    def _readings(self, unit: str, high: float) -> Mapping[str, float]:
        """Each distinct cell's value, under the one decimal mark that suits the whole column."""
        distinct = self.text.unique().tolist()
        plain = {cell: _plain(cell, unit) for cell in distinct if cell.casefold() not in _MISSING}
        with_point = _read(plain, _WITH_POINT, {ord(","): None})
        if len(with_point) == len(plain) and self.point_is_decimal and "," not in "".join(plain):
            return with_point
        with_comma = _read(plain, _WITH_COMMA, {ord("."): None, ord(","): "."})
        if unread := [cell for cell in plain if cell not in with_point and cell not in with_comma]:
            raise self.error(unread[0], ", which is not a number. Correct or empty the cell.")
        whole = [values for values in (with_point, with_comma) if len(values) == len(plain)]
        if not whole:
            odd = next(cell for cell in plain if cell not in max(with_point, with_comma, key=len))
            raise self.error(odd, ", but other rows have another decimal mark. Use one throughout.")
        on_scale = [values for values in whole if max(values.values(), default=0) <= high] or whole
        for cell, value in on_scale[0].items():
            if value != (other := on_scale[-1][cell]):
                raise self.error(
                    cell,
                    f", which may mean {value:g} or {other:g}. Save the file as xlsx, or with "
                    "commas between cells, decimal points and no thousands separator.",
                )
        return on_scale[0]

    def _mapped(self, read: Callable[[str], float | None], problem: str) -> pd.Series:
        values = {cell: read(cell) for cell in self.text.unique().tolist()}
        for cell, value in values.items():
            if value is None:
                raise self.error(cell, problem)
        return self.text.map(values).astype(float)


def _plain(cell: str, unit: str) -> str:
    plain = unicodedata.normalize("NFKC", cell).casefold()
    signed = plain.replace("\N{MINUS SIGN}", "-").removesuffix(unit).rstrip()
    return _DIGIT_GROUPING.sub("", signed)


def _read(
    plain: Mapping[str, str], pattern: re.Pattern[str], marks: Mapping[int, str | None]
) -> dict[str, float]:
    return {
        cell: float(text.translate(marks))
        for cell, text in plain.items()
        if pattern.fullmatch(text)
    }


def one_spelling(labels: pd.Series, known: Iterable[str] = ()) -> pd.Series:
    """The labels with differences of case, spacing and a final full stop merged.

    Each takes its spelling in `known`, or else its commonest one.
    """
    counts = labels.value_counts()
    by_use = sorted(counts.index, key=lambda label: (counts[label], label))
    known = list(known)
    spelling = {_key(label): " ".join(label.split()) for label in by_use}
    spelling |= {_key(form): label for label in known for form in (label, spreadsheet_text(label))}
    chosen = {label: label if label in known else spelling[_key(label)] for label in by_use}
    return labels.map(chosen)


def _key(label: str) -> str:
    return fold(label).removesuffix(".")
