"""A whole number, typed into a field."""

from random import Random
from typing import Any

from hunchlab.experiments.responses.question import SECONDS_TO_TYPE, Question, Shown


class Number(Question):
    value_type = "integer"

    min: int
    max: int

    def check(self, value: Any, shown: Shown) -> int:
        if type(value) is not int or not self.min <= value <= self.max:
            raise ValueError(f"the answer is a whole number from {self.min} to {self.max}")
        return value

    def simulate(self, rng: Random, shown: Shown) -> int:
        return rng.randint(self.min, self.max)

    def describe(self) -> str:
        return f"A number from {self.min:,} to {self.max:,} was typed {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return max(SECONDS_TO_TYPE, super().seconds(reading_s))
