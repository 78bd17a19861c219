"""A slider with no starting value, since a starting value is an anchor."""

from decimal import Decimal
from typing import Self

from pydantic import Field, model_validator

from hunchlab.experiments.columns import Column
from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.responses.scale import End, ScaleQuestion
from hunchlab.experiments.section import Line, Problem

# Together they make the 15 digits that a browser's numbers hold.
FURTHEST, DECIMALS = 10**9, 6


class Slider(ScaleQuestion):
    min: End = 0
    max: End = 100
    step: End = Field(1, ge=1e-6)
    low_label: Line = "Not at all likely"
    high_label: Line = "Certain"

    @property
    def scale(self) -> tuple[float, float]:
        return self.min, self.max

    @property
    def grid(self) -> tuple[float, float]:
        return self.min, self.step

    def describe(self) -> str:
        return (
            f"The question was answered {self.time_limit} on a slider from {self.min} "
            f"(“{self.low_label}”) to {self.max} (“{self.high_label}”), which had no starting "
            "value."
        )

    def placeholders(self, lexicon: Lexicon) -> dict[str, str]:
        return {"low_label": self.low_label, "high_label": self.high_label}

    def columns(self) -> list[Column]:
        columns = super().columns()
        if self.deadline_ms:
            stood = "Where the slider stood, if moved, when time ran out."
            columns.append(self.column("_at_timeout", columns[0].type, stood))
        device = "What set the slider: mouse, touch, pen or keyboard."
        shown = "How long the question was on the screen."
        return [
            *columns,
            self.column("_input", "text", device, is_measured=True),
            self.column("_ms", "number", shown, "shown_ms", is_measured=True),
        ]

    @model_validator(mode="after")
    def _steps_reach_the_end(self) -> Self:
        low, high, step = (Decimal(str(number)) for number in (self.min, self.max, self.step))
        for key, number in (("min", low), ("max", high), ("step", step)):
            if abs(number) > FURTHEST or number != round(number, DECIMALS):
                fix = f"Keep within ±{FURTHEST:,} and {DECIMALS} decimal places."
                raise Problem(key, f"is {number}, which a slider cannot hold exactly. {fix}")
        if high <= low:
            raise Problem("max", f"is {high}, which is not above min ({low}). Raise it.")
        if high - low < 2 * step or (high - low) % step:
            found = f"is {step}, which does not make two or more equal steps from {low} to {high}."
            raise Problem("step", f"{found} Choose a smaller one that does.")
        return self
