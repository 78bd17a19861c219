"""Factors and blocks: the general form of a design."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.responses.registry import AnyQuestion
from hunchlab.experiments.section import Line, Name, Problem, Section, require_distinct

MAX_ITEMS = 5_000
MAX_LEVELS = 50
MAX_QUESTIONS = 100


def _as_text(value: Any) -> Any:
    parts = value if isinstance(value, list) else [value]
    if all(type(part) in (str, int, float) for part in parts):
        return ", ".join(map(str, parts))
    return value


def _require_name(item: dict[str, str]) -> dict[str, str]:
    if "name" not in item:
        raise Problem("name", 'is missing. Give each item its own, such as name = "pillow".')
    return item


Item = Annotated[
    dict[str, Annotated[Line, BeforeValidator(_as_text)]], AfterValidator(_require_name)
]
Level = dict[str, Annotated[str, Field(max_length=2_000), BeforeValidator(_as_text)]]


class Factor(Section):
    """Each level is a set of fields, which may quote the item's and a between level's."""

    assignment: Literal["between", "within"]
    levels: dict[Name, Level] = Field(min_length=1, max_length=MAX_LEVELS)


class Block(Section):
    """Trials that ask the same questions: one for each item, or a single one without items."""

    name: Name
    title: Line | None = None
    practice: bool = False
    items: list[Item] = Field([], max_length=MAX_ITEMS)
    factors: list[Name] = []
    trials: int | None = Field(None, ge=1)
    item_label: Line = "{name}"
    columns: dict[Name, Line] = {}
    questions: list[AnyQuestion] = Field(min_length=1, max_length=MAX_QUESTIONS)

    @property
    def is_analysed(self) -> bool:
        """Whether its trials are rows of `trials.csv`."""
        return bool(self.items) and not self.practice

    @cached_property
    def screens(self) -> list[list[Question]]:
        screens: list[list[Question]] = []
        for question in self.questions:
            if question.same_screen and screens:
                screens[-1].append(question)
            else:
                screens.append([question])
        return screens

    @cached_property
    def templates(self) -> dict[str, str]:
        """All its text that may quote a trial's fields, by its key within the block."""
        return {
            f"questions[{number}].{setting}": getattr(question, setting) or ""
            for number, question in enumerate(self.questions, start=1)
            for setting in question.templates
        } | {f"columns.{name}": text for name, text in self.columns.items()}

    @model_validator(mode="after")
    def _check_names_and_places(self) -> Self:
        require_distinct("items", (item["name"] for item in self.items))
        require_distinct("questions", (question.name for question in self.questions))
        for index, question in enumerate(self.questions):
            try:
                question.check_place({other.name: other for other in self.questions[:index]})
            except Problem as problem:
                raise problem.under(f"questions[{index + 1}]") from None
        for screen in self.screens:
            if len(screen) > 1 and (own := next((q for q in screen if q.fills_screen), None)):
                fault = f"has {own.name!r}, which needs a screen of its own."
                raise Problem("questions", f"{fault} Remove same_screen.")
        return self
