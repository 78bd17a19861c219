"""Free text. Shared exports take any IDs out of it."""

from random import Random
from typing import Any

from pydantic import Field

from hunchlab.experiments.responses.question import SECONDS_TO_TYPE, Question, Shown


class FreeText(Question):
    is_free_text = True

    max_length: int = Field(1_000, ge=1, le=5_000)

    @property
    def longest_answer(self) -> int:
        return self.max_length

    def check(self, value: Any, shown: Shown) -> str:
        if not isinstance(value, str) or len(value) > self.max_length:
            raise ValueError(f"the answer is text of up to {self.max_length:,} characters")
        # PostgreSQL cannot store this character, and a pasted one must not block the run.
        return value.replace("\0", "")

    def simulate(self, rng: Random, shown: Shown) -> str:
        return "Simulated text"[: self.max_length]

    def describe(self) -> str:
        return f"Up to {self.max_length:,} characters were typed {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return max(SECONDS_TO_TYPE, super().seconds(reading_s))
