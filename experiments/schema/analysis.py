"""The `[analysis]` section: which tests to run, and whom to exclude."""

from typing import Literal

from pydantic import Field

from hunchlab.experiments.section import Line, Name, Section

Test = Literal["contrasts", "mixed_model", "likelihood_ratios", "unpackings", "speed_split"]


class Exclusions(Section):
    """Rules that filter the data before any test."""

    unfinished: bool = True
    min_rt_ms: float | None = Field(None, gt=0)
    max_timeouts: int | None = Field(None, ge=0)
    min_probe_accuracy: float | None = Field(None, gt=0, le=1)
    flags: list[Name] = []


class Plan(Section):
    """The analyses that a study's report holds."""

    baseline: Name | None = None
    formula: Line | None = None
    tests: list[Test] = ["contrasts", "mixed_model"]
    joint_fit_with: list[Name] = []
    compare_with: list[Name] = []
    exclude: Exclusions = Field(default_factory=Exclusions)
