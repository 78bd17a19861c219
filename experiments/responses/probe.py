"""One more digit, and whether it was among those that an earlier `digits` question showed."""

from collections.abc import Mapping
from random import Random
from typing import Any

from pydantic import Field

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.question import SECONDS_PER_CLICK, Question, Shown
from hunchlab.experiments.section import Name, Problem

# It makes simulated sessions look like sessions, and is not fitted to anyone's data.
SIMULATED_ACCURACY = 0.9


class Probe(Question):
    private = Question.private | {"match_rate"}
    example = ({"type": "digits"}, {"type": "probe"})
    example_keys = ("y",)

    text: str = ""
    of: Name = "digits"
    match_rate: float = Field(0.5, ge=0, le=1)

    @property
    def fills_screen(self) -> bool:
        return True

    def check_place(self, earlier: Mapping[str, Question]) -> None:
        if self.of not in earlier or earlier[self.of].type != "digits":
            raise Problem("of", f"is {self.of!r}. Name an earlier question of type digits.")

    def draw(self, rng: Random, shown: Shown) -> int:
        matches = rng.random() < self.match_rate
        return rng.choice([digit for digit in range(10) if (digit in shown[self.of]) == matches])

    def check(self, value: Any, shown: Shown) -> bool:
        if not isinstance(value, bool):
            raise ValueError("a probe is answered with true or false")
        return value

    def is_correct(self, value: Any, shown: Shown) -> bool:
        return bool(value == (shown[self.name] in shown[self.of]))

    def simulate(self, rng: Random, shown: Shown) -> bool:
        return self.is_correct(rng.random() < SIMULATED_ACCURACY, shown)

    def describe(self) -> str:
        return (
            "The participant then said whether a probe digit had been shown, as it had in "
            f"{100 * self.match_rate:g}% of trials on average."
        )

    def seconds(self, reading_s: float) -> float:
        return SECONDS_PER_CLICK

    def value_columns(self) -> list[Column]:
        said = "Whether the participant said that it was among them."
        return [
            self.column("", "integer", "The digit that was asked about.", lambda _, digit: digit),
            self.column("_answer", "boolean", said, "value"),
            self.column("_correct", "boolean", "Whether that answer, if any, was right."),
        ]
