"""What the types share whose answer is a whole number between two ends."""

from abc import abstractmethod
from random import Random
from typing import Any

from hunchlab.experiments.responses.question import Question, Shown


class ScaleQuestion(Question):
    """As a study's outcome, it is simulated from the model or the stated means."""

    value_type = "integer"

    @property
    @abstractmethod
    def scale(self) -> tuple[int, int]:
        """Each type of this kind has one."""

    def check(self, value: Any, shown: Shown) -> int:
        low, high = self.scale
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"the answer is a whole number from {low} to {high}")
        return value

    def simulate(self, rng: Random, shown: Shown) -> int:
        return rng.randint(*self.scale)
