"""Factors and blocks: the general form of a design."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hunchlab.experiments.responses.question import Question, key_of_path
from hunchlab.experiments.responses.registry import AnyQuestion
from hunchlab.experiments.section import Line, Name, Problem, Prose, Section, require_distinct

MAX_ITEMS = 5_000
MAX_LEVELS = 50
MAX_QUESTIONS = 100
MAX_TRIALS = 500
# A trial's answers travel in one request of 256 KiB, and a character can take six bytes in it.
MAX_ANSWER_CHARS = 40_000
# At that rate, what a question's name, times and any number take.
_AROUND_AN_ANSWER = 40


def _as_text(value: Any) -> Any:
    parts = value if isinstance(value, list) else [value]
    if all(type(part) in (str, int, float) for part in parts):
        return ", ".join(map(str, parts))
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _require_name(item: dict[str, str]) -> dict[str, str]:
    if "name" not in item:
        raise Problem("name", 'is missing. Give each item its own, such as name = "pillow".')
    return item


def _screens_of(questions: list[Question]) -> list[list[Question]]:
    screens: list[list[Question]] = []
    for question in questions:
        if question.same_screen and screens:
            screens[-1].append(question)
        else:
            screens.append([question])
    return screens


def _share_deadlines(questions: list[Question]) -> list[Question]:
    """A screen ends at its shortest deadline, so all its answers are scored by that one."""
    shared = []
    for screen in _screens_of(questions):
        shortest = min((q.deadline_ms for q in screen if q.deadline_ms), default=None)
        timed = {"deadline_ms": shortest}
        shared += [q.model_copy(update=timed) if shortest and q.is_answered else q for q in screen]
    return shared


Item = Annotated[
    dict[str, Annotated[Line, BeforeValidator(_as_text)]], AfterValidator(_require_name)
]
Level = dict[str, Annotated[str, Field(max_length=2_000), BeforeValidator(_as_text)]]
LevelNames = Annotated[list[Name], Field(min_length=1), BeforeValidator(_as_list)]


class Factor(Section):
    """Each level is a set of fields, which may quote the item's and a between level's."""

    assignment: Literal["between", "within", "crossed"]
    levels: dict[Name, Level] = Field(min_length=1, max_length=MAX_LEVELS)


class Block(Section):
    """Trials that ask the same questions: one for each item, or a single one without items."""

    name: Name
    title: Line | None = None
    instructions: Prose | None = None
    practice: bool = False
    only: dict[Name, LevelNames] = {}
    swap: Name | None = None
    moves_with: Name | None = None
    items: list[Item] = Field([], max_length=MAX_ITEMS)
    factors: list[Name] = []
    trials: int | None = Field(None, ge=1)
    order: Literal["random", "fixed"] = "random"
    repeat: int = Field(1, ge=1, le=MAX_TRIALS)
    paid_trials: int | None = Field(None, ge=1)
    item_label: Line = "{name}"
    event: Line | None = None
    columns: dict[Name, Line] = {}
    stimulus: Prose | None = None
    questions: Annotated[
        list[AnyQuestion],
        Field(min_length=1, max_length=MAX_QUESTIONS),
        AfterValidator(_share_deadlines),
    ]

    @property
    def is_analysed(self) -> bool:
        """Whether its trials are rows of `trials.csv`."""
        return bool(self.items) and not self.practice

    @property
    def is_asked_once(self) -> bool:
        """Whether its answers are columns of `participants.csv`."""
        return not (self.items or self.practice)

    @property
    def n_items_each(self) -> int:
        """How many of its items one participant gets. A block without items counts as one."""
        return self.trials or len(self.items) or 1

    def is_shown(self, between: Mapping[str, str]) -> bool:
        """Whether someone at those levels of the between factors gets it."""
        return all(between[factor] in levels for factor, levels in self.only.items())

    @cached_property
    def labels(self) -> dict[str, str]:
        """The columns of `trials.csv` that it fills from a trial's fields."""
        return ({"event": self.event} if self.event else {}) | self.columns

    @cached_property
    def screens(self) -> list[list[Question]]:
        return _screens_of(self.questions)

    @cached_property
    def keyed(self) -> list[Question]:
        return [question for question in self.questions if question.key is not None]

    @cached_property
    def paid_by_key(self) -> list[Question]:
        return [question for question in self.keyed if question.cents and not self.practice]

    @cached_property
    def key_templates(self) -> dict[str, str]:
        """Those of its `templates` that no browser is sent."""
        return {
            f"questions[{number}].key" + f"[{n}]" * isinstance(question.key, list): part
            for number, question in enumerate(self.questions, start=1)
            for n, part in enumerate(question.key_parts, start=1)
        }

    @cached_property
    def templates(self) -> dict[str, str]:
        """All its text that may quote a trial's fields, by its key within the block."""
        texts = {
            f"questions[{number}]{key_of_path(path)}": text
            for number, question in enumerate(self.questions, start=1)
            for path, text in question.texts(question.templates)
        } | {f"columns.{name}": text for name, text in self.columns.items()}
        texts |= {"stimulus": self.stimulus} if self.stimulus else {}
        return texts | self.key_templates | ({"event": self.event} if self.event else {})

    @model_validator(mode="after")
    def _check_names_and_places(self) -> Self:
        require_distinct("items", (item["name"] for item in self.items))
        require_distinct("factors", self.factors)
        if self.event and "event" in self.columns:
            raise Problem("columns.event", "is also set by event. Remove one of the two.")
        if self.paid_trials and not self.paid_by_key:
            fix = "Give a question a key and cents, outside practice, or remove it."
            raise Problem("paid_trials", f"has nothing to pay. {fix}")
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

    @model_validator(mode="after")
    def _answers_fit_a_request(self) -> Self:
        longest = sum(question.longest_answer + _AROUND_AN_ANSWER for question in self.questions)
        if longest > MAX_ANSWER_CHARS:
            raise Problem(
                "questions",
                f"can have answers of {longest:,} characters in one trial, and the most is "
                f"{MAX_ANSWER_CHARS:,}. Lower max_length, give long options a short name, or "
                "move some questions to another block.",
            )
        return self
