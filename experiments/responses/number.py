"""A number, typed into a field as the participant's language writes numbers."""

import math

from pydantic import Field

from hunchlab.experiments.responses.question import SECONDS_TO_TYPE
from hunchlab.experiments.responses.scale import End, ScaleQuestion
from hunchlab.experiments.section import Line


class Number(ScaleQuestion):
    templates = ("text", "unit")
    example = ({"type": "number", "min": 0, "decimals": 1, "unit": "km"},)
    example_keys = ("2", ",", "5")

    min: End | None = None
    max: End | None = None
    decimals: int = Field(0, ge=0, le=6)
    unit: Line | None = None

    @property
    def scale(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    @property
    def grid(self) -> tuple[float, float]:
        return 0, 1 / 10**self.decimals

    def describe(self) -> str:
        ends = [
            f" {word} {end:,}"
            for word, end in (("from", self.min), ("up to", self.max))
            if end is not None
        ]
        unit = f", in {self.unit}," if self.unit else ""
        return f"A number{''.join(ends)}{unit} was typed {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return max(SECONDS_TO_TYPE, super().seconds(reading_s))
