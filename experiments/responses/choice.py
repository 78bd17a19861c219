"""One of several options, or with `multiple` any of them."""

import re
from random import Random
from typing import Any, Literal, Self

from pydantic import model_validator

from hunchlab.experiments.columns import Column, StoredAnswer
from hunchlab.experiments.responses.options import OptionsQuestion
from hunchlab.experiments.responses.question import Shown
from hunchlab.experiments.section import Line, Problem


class Choice(OptionsQuestion):
    example = ({"type": "choice", "options": ["Never", "Rarely", "Often"], "shuffle": True},)

    multiple: bool = False
    layout: Literal["list", "row"] = "list"
    shortcuts: list[str] = []
    low_label: Line | None = None
    high_label: Line | None = None

    @property
    def has_option_columns(self) -> bool:
        return self.multiple

    @property
    def is_rating(self) -> bool:
        """Whether its options are the ordered points of a scale."""
        return self.layout == "row" and not (self.multiple or self.shuffle)

    def check(self, value: Any, shown: Shown) -> str | list[str]:
        if not self.multiple:
            return self.check_names([value])[0]
        if not (chosen := self.check_names(value)):
            raise ValueError("the answer has at least one option")
        return [name for name in self.names if name in chosen]

    def parse_key(self, key: str | list[str]) -> str | list[str]:
        names = self.named(key)
        if not self.multiple and len(names) != 1:
            raise ValueError("Name one option, or set multiple = true.")
        return self.check(names if self.multiple else names[0], {})

    def simulate(self, rng: Random, shown: Shown) -> str | list[str]:
        if not self.multiple:
            return rng.choice(self.names)
        return self.check(rng.sample(self.names, rng.randint(1, len(self.names))), shown)

    def describe(self) -> str:
        chosen = "any" if self.multiple else "one"
        ends = f", from “{self.low_label}” to “{self.high_label}”" if self.low_label else ""
        return f"The participant chose {chosen} of {self.offered}{ends}, {self.time_limit}."

    def part(self, value: list[str], name: str) -> bool:
        return name in value

    def value_columns(self) -> list[Column]:
        if self.multiple:
            return self.option_columns("boolean", "Whether “{}” was chosen.")
        points = {name: point for point, name in enumerate(self.names, start=1)}

        def rating(answer: StoredAnswer, order: None) -> int | None:
            return points.get(answer.get("value", ""))

        meaning = f"The chosen option's place on the scale, from 1 to {len(points)}."
        return [
            self.column("", "text", "The name of the option chosen, if in time.", "value"),
            *[self.column("_rating", "integer", meaning, rating)] * self.is_rating,
        ]

    @model_validator(mode="after")
    def _one_shortcut_each(self) -> Self:
        keys = {key for key in self.shortcuts if re.fullmatch("[a-z0-9]", key)}
        if self.shortcuts and not len(self.shortcuts) == len(keys) == len(self.options):
            raise Problem(
                "shortcuts",
                f"needs {len(self.options)} different keys, one for each option. "
                'Use single small letters or digits, as in ["f", "j"].',
            )
        return self

    @model_validator(mode="after")
    def _labels_are_a_scales_ends(self) -> Self:
        if (self.low_label or self.high_label) and not self.is_rating:
            fix = 'Set layout = "row" without multiple or shuffle, or remove it.'
            key = "low_label" if self.low_label else "high_label"
            raise Problem(key, f"names an end of a rating scale. {fix}")
        if bool(self.low_label) != bool(self.high_label):
            missing = "high_label" if self.low_label else "low_label"
            raise Problem(missing, "is missing. Label both ends of the scale, or neither.")
        return self
