"""What every response type shares, and what each must say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from random import Random
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hunchlab.experiments.columns import SHORT_NAMES, Column, ColumnType, Reader, StoredAnswer
from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.section import Cents, Line, Name, Problem, Prose, Section
from hunchlab.experiments.wording import format_count

SECONDS_PER_CLICK = 2
SECONDS_TO_DECIDE = 4
SECONDS_TO_TYPE = 6
# A question's key, and the settings that mean nothing without one.
KEYED = {"key", "tolerance", "rule", "score", "cents"}

# What was drawn at random for one trial, by question name.
Shown = Mapping[str, Any]
# The keys and indices that lead to a text among a question's settings.
Path = tuple[Any, ...]
Milliseconds = Annotated[float, Field(ge=0, le=1e10, allow_inf_nan=False)]


def _key_as_text(key: Any) -> Any:
    if isinstance(key, list):
        return [_key_as_text(part) for part in key]
    return str(key).lower() if isinstance(key, bool | int | float) else key


# A key is text, so that it reads the same from the study file as from an item's field.
Key = Annotated[Line | list[Line], BeforeValidator(_key_as_text)]


class Question(Section):
    """One question of a block. A response type is a subclass, whose fields are its settings."""

    # The settings that may quote a trial's fields, and those that no browser is sent.
    templates: ClassVar[tuple[str, ...]] = ("text",)
    private: ClassVar[set[str]] = KEYED | {"reverse", "in_time_cents", "speed_cents"}
    # Those that are Markdown.
    markdown: ClassVar[tuple[str, ...]] = ("text",)
    # Whether it takes an answer, and whether that is text in which someone could name themselves.
    is_answered: ClassVar[bool] = True
    is_free_text: ClassVar[bool] = False
    value_type: ClassVar[ColumnType] = "text"
    # For the contract tests, if its defaults are not enough: questions that end in one of its own.
    example: ClassVar[tuple[dict[str, Any], ...]] = ()
    # And the keys that answer that question in a browser.
    example_keys: ClassVar[tuple[str, ...]] = ("2",)

    name: Name
    type: str
    text: Prose
    deadline_ms: int | None = Field(None, ge=500, le=3_600_000)
    optional: bool = False
    same_screen: bool = False
    key: Key | None = None
    rule: Literal["exact", "quadratic", "binarised"] = "exact"
    score: Name | None = None
    reverse: bool | list[Line] = False
    cents: Cents = 0
    in_time_cents: Cents = 0
    speed_cents: Cents = 0

    def check(self, value: Any, shown: Shown) -> Any:
        """The value to store for what a browser sent. Raise ValueError if it is no answer."""
        raise ValueError("this question takes no answer")

    def simulate(self, rng: Random, shown: Shown) -> Any:
        """A value that a participant might send. Only a type that `is_answered` needs one."""
        raise NotImplementedError

    def describe(self) -> str:
        """This question's sentence in a method section."""
        raise NotImplementedError

    def draw(self, rng: Random, shown: Shown) -> Any:
        """What is random about this question in one trial, as JSON, or None.

        It is stored, and the browser gets it as `shown`. `shown` has the earlier questions' draws.
        """
        return None

    def is_correct(self, value: Any, shown: Shown) -> bool | None:
        """For a type whose right answer follows from its draws. None for any other."""
        return None

    def parse_key(self, key: str | list[str]) -> Any:
        """The right answer in the form that `check` gives, from a key with its fields filled.

        If it cannot be one, raise ValueError with the fix as a sentence.
        """
        raise ValueError(f"A {self.type} question has no right answer: remove its key.")

    def matches(self, value: Any, key: Any) -> bool:
        """Whether an answer is right, given what `parse_key` returned."""
        return bool(value == key)

    def probabilities(self, value: Any) -> Sequence[float] | None:
        """An answer or a parsed key as probabilities that sum to 1, if a scoring rule can apply."""
        return None

    def simulate_knowing(self, rng: Random, key: Any) -> Any:
        """What someone sends who knows the answer, given what `parse_key` returned."""
        return key

    def key_text(self, key: Any) -> str:
        """A parsed key as feedback names it. It may quote the trial's fields."""
        return ", ".join(map(str, key)) if isinstance(key, list) else str(key)

    def check_place(self, earlier: Mapping[str, "Question"]) -> None:
        """Raise a `Problem` if this question needs another before it in its block."""

    def seconds(self, reading_s: float) -> float:
        """How long it takes, given how long its text takes to read."""
        return reading_s + SECONDS_TO_DECIDE

    def placeholders(self, lexicon: Lexicon) -> dict[str, str]:
        """What the study's pages may quote of it. The outcome's come first, then in order."""
        return {}

    def columns(self) -> list[Column]:
        """Its columns in an export."""
        columns = [
            *self.value_columns(),
            self.column(
                "_rt_ms", "number", "Milliseconds from the painted question to the answer."
            ),
        ]
        if self.deadline_ms:
            late = "Whether time ran out before an answer. A trial that was cut short did not."
            columns.append(self.column("_timed_out", "boolean", late, _timed_out))
        return columns + self.key_columns()

    def key_columns(self) -> list[Column]:
        if self.key is None:
            return []
        columns = [self.column("_correct", "boolean", "Whether the answer, if any, was right.")]
        if self.rule != "exact":
            meaning = "1 minus the answer's squared error as a probability, from 0 to 1."
            columns.append(self.column("_accuracy", "number", meaning))
        if self.cents:
            paid = "What its key paid. Empty if the trial was not drawn, or the run is unfinished."
            columns.append(self.column("_cents", "integer", paid, "key_cents"))
        return columns

    def value_columns(self) -> list[Column]:
        return [self.column("", self.value_type, "The answer, if one came in time.", "value")]

    def column(
        self,
        suffix: str,
        type: ColumnType,
        description: str,
        read: str | Reader | None = None,
        *,
        is_measured: bool = False,
    ) -> Column:
        """The column `NAME + suffix`. `read` is a key of the stored answer, by default `suffix`."""
        name, key = self.name + suffix, read if isinstance(read, str) else suffix[1:]
        reader = read if callable(read) else lambda answer, _: answer.get(key)
        return Column(
            SHORT_NAMES.get(name, name), type, description, is_measured, self.name, reader
        )

    @property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest answer, if it is a number: see `ScaleQuestion`."""
        return None

    @property
    def longest_answer(self) -> int:
        """How many characters its value can have, if that may be more than a number's."""
        return 0

    @property
    def fills_screen(self) -> bool:
        """Whether it cannot share one."""
        return False

    def texts(self, settings: Iterable[str]) -> Iterator[tuple[Path, str]]:
        """Each text in those settings: a text, a list of texts, or a list of tables with one."""
        for setting in settings:
            if isinstance(value := getattr(self, setting), str):
                yield (setting,), value
            for index, each in enumerate(value if isinstance(value, list) else ()):
                is_text = isinstance(each, str)
                yield ((setting, index), each) if is_text else ((setting, index, "text"), each.text)

    @property
    def key_parts(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else self.key or []

    @property
    def score_name(self) -> str:
        """The score that it counts towards, if it has a key."""
        return self.score or self.name

    def is_reversed(self, item: str) -> bool:
        """Whether its rating of that item counts from the other end in its score."""
        return item in self.reverse if isinstance(self.reverse, list) else self.reverse

    @property
    def memory_load(self) -> int:
        """How many things it gives the participant to hold in mind."""
        return 0

    @property
    def time_limit(self) -> str:
        """For a method section."""
        if self.deadline_ms is None:
            return "at leisure"
        return f"within {format_count(self.deadline_ms / 1000, 'second')}"

    @model_validator(mode="after")
    def _scoring_has_a_key(self) -> Self:
        marks_itself = type(self).is_correct is not Question.is_correct
        given = self.model_dump(include=KEYED - {"score"}, exclude_defaults=True)
        for setting in given if self.key is None else ():
            if not (setting == "cents" and marks_itself):
                raise Problem(setting, "needs a right answer. Set key, or remove it.")
        if self.reverse and (self.key is not None or self.score is None):
            raise Problem("reverse", "is for a rating in a scale. Set score, and no key.")
        return self

    @model_validator(mode="after")
    def _speed_has_a_deadline(self) -> Self:
        if self.speed_cents and self.deadline_ms is None:
            raise Problem("speed_cents", "needs a deadline. Set deadline_ms, or remove it.")
        return self


def key_of_path(path: Path) -> str:
    """As errors name it: `.options[2].text`."""
    return "".join(f".{step}" if isinstance(step, str) else f"[{step + 1}]" for step in path)


def put(view: dict[str, Any], path: Path, value: Any) -> None:
    reduce(getitem, path[:-1], view)[path[-1]] = value


def _timed_out(answer: StoredAnswer, shown: Any) -> bool:
    return "timed_out" in answer
