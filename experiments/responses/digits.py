"""Digits to hold in mind, shown one by one. Its value is how long each was on the screen."""

from random import Random
from typing import Any

from pydantic import Field, TypeAdapter

from hunchlab.experiments.columns import Column, StoredAnswer
from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.responses.question import Milliseconds, Question, Shown
from hunchlab.experiments.wording import format_count

_DURATIONS = TypeAdapter(list[Milliseconds])


class Digits(Question):
    is_answered = False

    text: str = ""
    length: int = Field(3, ge=1, le=100)
    digit_ms: int = Field(1_000, ge=100, le=10_000)

    @property
    def fills_screen(self) -> bool:
        return True

    @property
    def memory_load(self) -> int:
        return self.length

    def draw(self, rng: Random, shown: Shown) -> list[int]:
        """One digit is kept back for a probe that does not match, so a load over nine repeats."""
        pool = rng.sample(range(10), 9)
        digits = pool[: self.length]
        while len(digits) < self.length:
            # The same digit twice running would look like one.
            digits.append(rng.choice([digit for digit in pool if digit != digits[-1]]))
        return digits

    def check(self, value: Any, shown: Shown) -> list[float]:
        return _DURATIONS.validate_python(value, strict=True)[: self.length]

    def describe(self) -> str:
        digits = format_count(self.length, "digit")
        return f"Before the question, {digits} appeared for {self.digit_ms:,} ms each."

    def seconds(self, reading_s: float) -> float:
        return self.length * self.digit_ms / 1000

    def placeholders(self, lexicon: Lexicon) -> dict[str, str]:
        return {"digits": lexicon.word("digits", count=self.length)}

    def columns(self) -> list[Column]:
        times = "How long each digit was on the screen, separated by spaces."
        return [
            self.column("", "text", "The digits to remember, separated by spaces.", _digits),
            self.column("_ms", "text", times, _durations, is_measured=True),
        ]


def _digits(answer: StoredAnswer, digits: list[int] | None) -> str:
    return " ".join(map(str, digits or ()))


def _durations(answer: StoredAnswer, digits: list[int] | None) -> str:
    return " ".join(f"{ms:.1f}" for ms in answer.get("value", ()))
