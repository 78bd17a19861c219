"""All the options, put in order. They start unranked, since a starting order is an anchor."""

from random import Random
from typing import Any

from hunchlab.experiments.columns import Column
from hunchlab.experiments.responses.options import OptionsQuestion
from hunchlab.experiments.responses.question import SECONDS_PER_CLICK, Shown


class Rank(OptionsQuestion):
    example = ({"type": "rank", "options": ["Rain", "Snow", "Fog"]},)
    example_keys = ("2", "3", "1")

    def check(self, value: Any, shown: Shown) -> list[str]:
        if len(names := self.check_names(value)) < len(self.options):
            raise ValueError(f"List all {len(self.options)} options, from first to last.")
        return names

    def parse_key(self, key: str | list[str]) -> list[str]:
        return self.check(self.named(key), {})

    def simulate(self, rng: Random, shown: Shown) -> list[str]:
        return rng.sample(self.names, len(self.names))

    def describe(self) -> str:
        return f"The participant ranked {self.offered}, {self.time_limit}."

    def seconds(self, reading_s: float) -> float:
        return super().seconds(reading_s) + SECONDS_PER_CLICK * len(self.options)

    def part(self, value: list[str], name: str) -> int:
        return value.index(name) + 1

    def value_columns(self) -> list[Column]:
        return self.option_columns("integer", "The rank of “{}”, where 1 was put first.")
