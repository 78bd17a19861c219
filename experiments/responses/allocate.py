"""A total, such as a bet of 100, shared among the options in whole amounts."""

from itertools import pairwise
from random import Random
from typing import Any

from pydantic import Field

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.options import OptionsQuestion
from hunchlab.experiments.responses.question import SECONDS_PER_CLICK, Shown
from hunchlab.experiments.section import Line


class Allocate(OptionsQuestion):
    example = ({"type": "allocate", "options": ["Rain", "Snow", "Fog"], "total": 10},)
    example_keys = ("3", "Tab", "7")

    total: int = Field(100, ge=1, le=1_000_000_000)
    unit: Line | None = None

    def check(self, value: Any, shown: Shown) -> dict[str, int]:
        if not isinstance(value, dict) or value.keys() != set(self.names):
            raise ValueError("the answer has an amount for each option")
        amounts = [value[name] for name in self.names]
        if (
            not all(type(each) is int and each >= 0 for each in amounts)
            or sum(amounts) != self.total
        ):
            raise ValueError(f"Use whole amounts that add up to {self.total}.")
        return dict(zip(self.names, amounts, strict=True))

    def parse_key(self, key: str | list[str]) -> dict[str, int]:
        """The option that deserves the whole total, or each option's amount."""
        if isinstance(key, str) and key in self.names:
            return {name: self.total * (name == key) for name in self.names}
        parts = [part.strip() for part in (key.split(",") if isinstance(key, str) else key)]
        if len(parts) != len(self.names) or not all(map(str.isdecimal, parts)):
            raise ValueError(f"Name one of {', '.join(self.names)}, or give an amount for each.")
        return self.check(dict(zip(self.names, map(int, parts), strict=True)), {})

    def probabilities(self, value: dict[str, int]) -> list[float]:
        return [value[name] / self.total for name in self.names]

    def key_text(self, key: dict[str, int]) -> str:
        return ", ".join(f"{o.text}: {key[o.name]}" for o in self.options if key[o.name])

    def simulate(self, rng: Random, shown: Shown) -> dict[str, int]:
        cuts = sorted(rng.randint(0, self.total) for _ in self.names[1:])
        amounts = (high - low for low, high in pairwise([0, *cuts, self.total]))
        return dict(zip(self.names, amounts, strict=True))

    def describe(self) -> str:
        return f"The participant divided {self.total:,} among {self.offered}, {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return super().seconds(reading_s) + SECONDS_PER_CLICK * len(self.options)

    def part(self, value: dict[str, int], name: str) -> int:
        return value[name]

    def value_columns(self) -> list[Column]:
        return self.option_columns("integer", f"The part of {self.total} given to “{{}}”.")
