"""A whole number, typed into a field."""

from typing import Self

from pydantic import Field, model_validator

from hunchlab.experiments.responses.question import SECONDS_TO_TYPE
from hunchlab.experiments.responses.scale import ScaleQuestion
from hunchlab.experiments.section import Problem

# A browser holds whole numbers exactly up to about nine times this.
LARGEST = 10**15


class Number(ScaleQuestion):
    example = ({"type": "number", "min": 1, "max": 120},)

    min: int = Field(ge=-LARGEST)
    max: int = Field(le=LARGEST)

    @property
    def scale(self) -> tuple[int, int]:
        return self.min, self.max

    def describe(self) -> str:
        return f"A number from {self.min:,} to {self.max:,} was typed {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return max(SECONDS_TO_TYPE, super().seconds(reading_s))

    @model_validator(mode="after")
    def _ends_are_in_order(self) -> Self:
        if self.min > self.max:
            raise Problem("max", f"is {self.max}, which is below min. Raise it.")
        return self
