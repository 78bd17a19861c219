"""What the types share whose answer is a whole number between two ends."""

from abc import abstractmethod
from decimal import Decimal
from random import Random
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from hunchlab.experiments.responses.question import Question, Shown

# How far a simulated probability strays towards its opposite. It is not fitted to anyone's data.
MOST_HEDGING = 0.4
_NUMBER = TypeAdapter(Decimal)


class ScaleQuestion(Question):
    """As a study's outcome, it is simulated from the model or the stated means."""

    value_type = "integer"

    tolerance: float = Field(0, ge=0)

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

    def parse_key(self, key: str | list[str]) -> float:
        """Under a scoring rule, "true" and "false" say whether the event happened."""
        low, high = self.scale
        if self.rule != "exact" and (said := str(key).lower()) in ("true", "false"):
            return high if said == "true" else low
        try:
            exact = _NUMBER.validate_python(key)
        except ValidationError:
            raise ValueError("Use a number, such as 30 or 0.5.") from None
        number = int(exact) if exact == exact.to_integral_value() else float(exact)
        if not low <= number <= high:
            raise ValueError(f"Use a number from {low} to {high}.")
        if self.rule == "exact" and not self.tolerance:
            try:
                self.check(number, {})
            except ValueError as error:
                raise ValueError(f"Nobody can give it, since {error}. Set a tolerance.") from None
        return number

    def matches(self, value: float, key: float) -> bool:
        # In floats, 0.4 - 0.3 is more than 0.1.
        return abs(Decimal(str(value)) - Decimal(str(key))) <= Decimal(str(self.tolerance))

    def simulate_knowing(self, rng: Random, key: float) -> int:
        low, high = self.scale
        if self.rule != "exact":
            key += rng.uniform(0, MOST_HEDGING) * (low + high - 2 * key)
        return round(key)

    def probabilities(self, value: float) -> tuple[float, float] | None:
        low, high = self.scale
        if not 0 < high - low < float("inf"):
            return None
        share = (value - low) / (high - low)
        return share, 1 - share
