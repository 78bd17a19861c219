"""The `[analysis]` section: which tests to run, and whom to exclude."""

from typing import Any, Literal

from pydantic import Field, field_validator

from hunchlab.experiments.section import Line, Name, Section

Test = Literal["contrasts", "mixed_model", "likelihood_ratios", "unpackings", "speed_split"]
Transform = Literal["none", "log", "log1p"]


class Exclusions(Section):
    """Rules that filter the data before any test."""

    unfinished: bool = True
    min_rt_ms: float | None = Field(None, gt=0)
    max_timeouts: int | None = Field(None, ge=0)
    min_probe_accuracy: float | None = Field(None, gt=0, le=1)
    flags: list[Name] = []


class Plan(Section):
    """The analyses that a study's report holds."""

    outcome: Line | None = None
    scale: list[float] | Literal["none"] | None = None
    transform: Transform | None = None
    where: dict[str, list[str]] | None = None
    baseline: Name | None = None
    formula: Line | None = None
    tests: list[Test] = ["contrasts", "mixed_model"]
    joint_fit_with: list[Name] = []
    compare_with: list[Name] = []
    exclude: Exclusions = Field(default_factory=Exclusions)

    @field_validator("scale", mode="before")
    @classmethod
    def _check_scale(cls, scale: Any) -> Any:
        match scale:
            case None | "none":
                return scale
            case [int() | float() as low, int() | float() as high] if low < high:
                return [low, high]
        raise ValueError('needs the lowest and the highest value, as in [0, 1], or else "none".')

    @field_validator("where", mode="before")
    @classmethod
    def _list_values(cls, where: Any) -> Any:
        return listed_values(where) if isinstance(where, dict) else where


def listed_values(where: dict[str, Any]) -> dict[str, list[str]]:
    """For each column, its one value or its several, as a list of text."""
    several = list | tuple | set
    return {
        header: [str(each) for each in (values if isinstance(values, several) else [values])]
        for header, values in where.items()
    }
