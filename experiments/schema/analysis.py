"""The `[analysis]` section: which tests to run, and whom to exclude."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from hunchlab.experiments.hypotheses import HypothesisError, parse_hypothesis
from hunchlab.experiments.section import Line, Name, Problem, Prose, Section

Test = Literal["contrasts", "mixed_model", "likelihood_ratios", "unpackings", "speed_split"]
Transform = Literal["none", "log", "log1p"]


MAX_HYPOTHESES = 200


def _readable(text: str) -> str:
    try:
        return parse_hypothesis(text).text
    except HypothesisError as error:
        raise ValueError(f"has a fault. {error}") from None


class Stopping(Section):
    """Collection ends with so many participants, or else on the day `until`."""

    participants: int = Field(ge=1, le=1_000_000)
    count: Literal["finished", "analysed"] = "finished"
    until: date | None = Field(None, lt=date(2200, 1, 1), gt=date(2000, 1, 1))
    tolerance: float = Field(0.05, ge=0, le=1)


class Exclusions(Section):
    """Rules that filter the data before any test."""

    pilot: bool = False
    unfinished: bool = True
    min_rt_ms: float | None = Field(None, gt=0)
    max_timeouts: int | None = Field(None, ge=0)
    min_probe_accuracy: float | None = Field(None, gt=0, le=1)
    min_score: dict[Name, Annotated[float, Field(gt=0)]] = {}
    flags: list[Name] = []

    def described(self) -> dict[str, str]:
        """What each rule in force removes, in the order in which they apply."""
        rules = {}
        if self.pilot:
            rules["pilot"] = "Enrolled before the freeze, as a pilot"
        if self.unfinished:
            rules["unfinished"] = "Did not finish"
        if self.max_timeouts is not None:
            rules["max_timeouts"] = f"Missed more than {self.max_timeouts} of the deadlines"
        if least := self.min_probe_accuracy:
            rules["min_probe_accuracy"] = f"Under {100 * least:g}% right on the probe"
        for name, least in self.min_score.items():
            rules[f"min_score.{name}"] = f"Scored under {least:g} on {name}"
        rules |= {f"flags.{flag}": f"Flagged as {flag}" for flag in self.flags}
        if self.min_rt_ms:
            rules["min_rt_ms"] = f"Answered in under {self.min_rt_ms:g} ms"
        return rules


class Plan(Section):
    """The analyses that a study's report holds."""

    question: Prose | None = None
    hypotheses: list[Annotated[Line, AfterValidator(_readable)]] = Field(
        [], max_length=MAX_HYPOTHESES
    )
    identities: bool = True
    outcome: Line | None = None
    scale: list[float] | Literal["none"] | None = None
    transform: Transform | None = None
    where: dict[str, list[str]] | None = None
    factors: list[Line] | None = Field(None, max_length=10)
    baseline: Name | None = None
    formula: Line | None = None
    tests: list[Test] = ["contrasts", "mixed_model"]
    joint_fit_with: list[Name] = []
    compare_with: list[Name] = []
    exclude: Exclusions = Field(default_factory=Exclusions)
    stopping: Stopping | None = None
    notes: Prose | None = None

    def with_hypotheses(self, texts: Iterable[str]) -> "Plan":
        """The plan, with these after its own."""
        hypotheses = [*self.hypotheses, *(parse_hypothesis(text).text for text in texts)]
        if len(hypotheses) > MAX_HYPOTHESES:
            raise HypothesisError(f"Give at most {MAX_HYPOTHESES} hypotheses.")
        return self.model_copy(update={"hypotheses": hypotheses})

    @model_validator(mode="before")
    @classmethod
    def _check_scale(cls, table: Any) -> Any:
        match table.get("scale") if isinstance(table, dict) else None:
            case None | "none":
                return table
            case [int() | float() as low, int() | float() as high] if low < high:
                return table
        raise Problem("scale", 'needs the lowest and the highest value, as in [0, 1], or "none".')

    @field_validator("where", mode="before")
    @classmethod
    def _list_values(cls, where: Any) -> Any:
        return listed_values(where) if isinstance(where, dict) else where


def listed_values(where: dict[str, Any]) -> dict[str, list[str]]:
    """For each column, its one value or its several, as a list of text."""
    several = (list, tuple, set)
    return {
        header: [str(each) for each in (values if isinstance(values, several) else [values])]
        for header, values in where.items()
    }
