"""The numbers that a question's answers give: one, or one for each of its options."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from hunchlab.analysis.data.columns import Cells
from hunchlab.analysis.data.labels import natural_key
from hunchlab.errors import TableError
from hunchlab.experiments.columns import spreadsheet_text
from hunchlab.experiments.responses.allocate import Allocate
from hunchlab.experiments.responses.choice import Choice
from hunchlab.experiments.responses.options import OptionsQuestion
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.responses.rank import Rank
from hunchlab.experiments.schema.scales import rating_of
from hunchlab.tables import fold

UNBOUNDED = (-math.inf, math.inf)
PROPORTION = (0, 1)
MAX_LABELS = 12

Kind = Literal["choice", "multiple choice", "rank", "allocation"]


@dataclass(frozen=True)
class Measure:
    """One number in each answer. `name` is what `--outcome` calls it, and `header` its column.

    Where that column holds `labels`, the number is 1 for `option` and 0 for the others.
    """

    name: str
    header: str
    scale: tuple[float, float] = UNBOUNDED
    is_binary: bool = False
    option: str | None = None
    labels: tuple[str, ...] = ()

    def read(self, cells: Cells) -> pd.Series:
        """Its column's labels, truth values or numbers."""
        if self.labels:
            return cells.levels(self.labels)
        if self.is_binary:
            return cells.truths()
        return cells.numbers(low=self.scale[0], high=self.scale[1])

    def values(self, column: pd.Series) -> pd.Series:
        if not self.labels:
            return column.astype(float)
        codes = {label: float(label == self.option) for label in self.labels}
        codes |= {spreadsheet_text(label): code for label, code in codes.items()}
        if len(strange := column[column.notna() & ~column.isin(codes)]):
            raise TableError(
                f"{self.header} has the answer {strange.iloc[0]!r}, which is none of its options "
                f"({', '.join(self.labels)}). Correct or empty the cell."
            )
        return column.astype(object).map(codes).astype(float)


def kind_of(question: Question) -> Kind | None:
    if isinstance(question, Choice):
        return "multiple choice" if question.multiple else "choice"
    if isinstance(question, Rank):
        return "rank"
    return "allocation" if isinstance(question, Allocate) else None


def option_measures(question: Question) -> list[Measure]:
    """Whether each option was chosen, or else its rank or its amount."""
    if not isinstance(question, OptionsQuestion):
        return []
    kind, labels = kind_of(question), tuple(question.names)
    names = {option.name: question.name + option.suffix for option in question.options}
    if kind == "choice":
        return [Measure(n, question.name, PROPORTION, True, o, labels) for o, n in names.items()]
    scale = (0, question.total) if isinstance(question, Allocate) else (1, len(labels))
    if is_binary := kind == "multiple choice":
        scale = PROPORTION
    return [Measure(name, name, scale, is_binary, option) for option, name in names.items()]


def column_measures(question: Question) -> list[Measure]:
    """Its columns that hold numbers or truth values, such as its time or whether it was right."""
    scales = dict(filter(None, [(question.name, question.scale), rating_of(question)]))
    return [
        Measure(c.name, c.name, PROPORTION, True)
        if c.type == "boolean"
        else Measure(c.name, c.name, scales.get(c.name) or UNBOUNDED)
        for c in question.columns()
        if c.type in ("boolean", "integer", "number")
    ]


def main_measure(question: Question) -> Measure | None:
    """What stands for the question: its number or rating, or else an option.

    That is the second of a choice between two, as in R, and otherwise the first. A longer choice
    with a key stands for whether it was right.
    """
    options, rating = option_measures(question), rating_of(question)
    if kind_of(question) == "choice" and len(options) == 2:
        return replace(options[1], name=question.name)
    if kind_of(question) == "choice" and question.key is not None:
        return find_measure(question, f"{question.name}_correct")
    if options and rating is None:
        return options[0]
    name = rating[0] if rating else question.name
    own = (each for each in column_measures(question) if each.name == name)
    return next(own, None) if rating or question.scale or question.value_type != "text" else None


def find_measure(question: Question, name: str) -> Measure | None:
    """The measure that `name` stands for, if it names the question or one of its measures."""
    if fold(name) == fold(question.name):
        return main_measure(question)
    measures = [*option_measures(question), *column_measures(question)]
    return next((each for each in measures if fold(each.name) == fold(name)), None)


def written_labels(cells: Cells) -> pd.Series | None:
    """The answers as labels, unless any looks like a number or they are codes for numbers."""
    labels = cells.levels().mask(cells.is_missing() & (cells.text.str.casefold() != "none"))
    distinct = pd.Series(labels.dropna().unique(), dtype=object)
    if cells.codes is not None and (len(distinct) != 2 or "0" in cells.codes.unique()):
        return None
    if cells.is_missing().all() or distinct.str.match(r"(?i)\W*(?:\d|inf(?:inity)?$)").any():
        return None
    return labels


def recognise(column: pd.Series, *, has_scale: bool) -> tuple[pd.Series, Measure | None]:
    """A column that no study describes, and its measure if it has labels or only 0 and 1."""
    name, distinct = str(column.name), column.dropna().unique().tolist()
    labels = sorted((each for each in distinct if isinstance(each, str)), key=natural_key)
    binary = Measure(name, name, PROPORTION, is_binary=True)
    if not labels:
        return column, binary if {*distinct} == {0, 1} and not has_scale else None
    if len(labels) < len(distinct):
        raise TableError(
            f"{name} is {labels[0]!r} in one file, and numbers in another. Write it in one way."
        )
    with suppress(TableError):
        if (truths := Cells("", name, column.fillna(""), True).truths()).count() == column.count():
            return truths, binary
    if not 2 <= len(labels) <= MAX_LABELS:
        raise TableError(
            f"{name} is text such as {labels[0][:40]!r}, with {len(labels):,} different answers. "
            f"An outcome needs numbers, or 2 to {MAX_LABELS} labels."
        )
    return column, replace(binary, option=labels[len(labels) == 2], labels=tuple(labels))
