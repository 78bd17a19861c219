"""What the types share that offer a list of options."""

import re
from random import Random
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hunchlab.experiments.columns import Column, ColumnType, Reader, StoredAnswer
from hunchlab.experiments.responses.question import Question, Shown
from hunchlab.experiments.section import Line, Problem, Section, require_distinct, suggest

MAX_OPTIONS = 50
COLUMN_CHARS = 40
# Quotes, a comma and an amount, at the six bytes that a character of an answer may take.
_AROUND_A_NAME = 4


class Option(Section):
    """`name` stands for it in answers, keys and columns, whatever `text` shows in a trial."""

    name: Line
    text: Line

    @property
    def suffix(self) -> str:
        words = re.sub(r"^[-−](?=\d)", "minus ", self.name)
        return "_" + re.sub(r"\W+", "_", words).strip("_")[:COLUMN_CHARS]


def _named_by_its_text(option: Any) -> Any:
    return (
        {"name": str(option), "text": str(option)} if type(option) in (str, int, float) else option
    )


class OptionsQuestion(Question):
    templates = ("text", "options")
    markdown = ("text", "options")

    options: list[Annotated[Option, BeforeValidator(_named_by_its_text)]] = Field(
        min_length=2, max_length=MAX_OPTIONS
    )
    shuffle: bool = False

    @property
    def names(self) -> list[str]:
        return [option.name for option in self.options]

    @property
    def longest_answer(self) -> int:
        return sum(len(name) + _AROUND_A_NAME for name in self.names)

    def draw(self, rng: Random, shown: Shown) -> list[int] | None:
        """The options' places in the file, in the order in which they are shown."""
        return rng.sample(range(len(self.options)), len(self.options)) if self.shuffle else None

    def seconds(self, reading_s: float) -> float:
        return super().seconds(reading_s) + len(self.options) / 2

    def columns(self) -> list[Column]:
        names = self.names

        def order(answer: StoredAnswer, places: list[int] | None) -> str | None:
            return " | ".join(names[place] for place in places) if places else None

        meaning = "The options in the order shown, separated by |."
        return super().columns() + [self.column("_order", "text", meaning, order)] * self.shuffle

    @property
    def has_option_columns(self) -> bool:
        return True

    def option_columns(self, type: ColumnType, meaning: str) -> list[Column]:
        """A column for each option, which holds `part` of the answer. `meaning` quotes its name."""

        def reader(name: str) -> Reader:
            return lambda answer, _: self.part(answer["value"], name) if "value" in answer else None

        return [
            self.column(option.suffix, type, meaning.format(option.name), reader(option.name))
            for option in self.options
        ]

    def part(self, value: Any, name: str) -> Any:
        """What an answer gives one option, for a type with `option_columns`."""
        raise NotImplementedError

    def named(self, key: str | list[str]) -> list[str]:
        """The options that a key names. An item's field separates several by commas."""
        if isinstance(key, str):
            key = [key] if key in self.names else [part.strip() for part in key.split(",")]
        for name in key:
            if name not in self.names:
                raise ValueError(f"{name!r} is not an option. {suggest(name, self.names)}")
        if len(set(key)) < len(key):
            raise ValueError("Name each option once.")
        return key

    def check_names(self, value: Any) -> list[str]:
        if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
            raise ValueError("the answer is a list of options")
        return self.named(value)

    def key_text(self, key: Any) -> str:
        texts = {option.name: option.text for option in self.options}
        return ", ".join(texts[name] for name in ([key] if isinstance(key, str) else key))

    @property
    def offered(self) -> str:
        """For a method section."""
        order = "in random order" if self.shuffle else "in a fixed order"
        return f"{len(self.options)} options ({', '.join(self.names)}), shown {order}"

    @model_validator(mode="after")
    def _names_are_steady(self) -> Self:
        require_distinct("options", self.names)
        for number, option in enumerate(self.options, start=1):
            if re.search(r"\{[^{}]+\}|!\[", option.name):
                raise Problem(
                    f"options[{number}]",
                    "quotes a field or shows a picture, so it needs a name for the export. "
                    f'Write it as {{ name = "first", text = "{option.text}" }}.',
                )
            if self.shuffle and "|" in option.name:
                fix = 'Give it another name, as in { name = "first", text = "..." }.'
                raise Problem(f"options[{number}]", f"has |, which separates the order. {fix}")
        return self

    @model_validator(mode="after")
    def _columns_differ(self) -> Self:
        taken = {"_", "_order", "_rt_ms", "_timed_out", "_correct", "_accuracy", "_cents"}
        for number, option in enumerate(self.options if self.has_option_columns else (), start=1):
            if option.suffix in taken:
                raise Problem(
                    f"options[{number}]",
                    f"would be exported as {self.name + option.suffix!r}, which is not a column of "
                    f'its own. Name it, as in {{ name = "option{number}", text = "..." }}.',
                )
            taken.add(option.suffix)
        return self
