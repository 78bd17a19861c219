"""A rating of one to `stars` stars."""

from pydantic import Field

from hunchlab.experiments.responses.scale import ScaleQuestion


class Stars(ScaleQuestion):
    stars: int = Field(5, ge=2, le=10)

    @property
    def scale(self) -> tuple[int, int]:
        return 1, self.stars

    def describe(self) -> str:
        return f"A rating of 1 to {self.stars} stars was given {self.time_limit}."
