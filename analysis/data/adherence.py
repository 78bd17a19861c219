"""The record of how closely a dataset's analysis follows its frozen plan."""

from collections.abc import Iterable
from dataclasses import dataclass

from hunchlab.experiments.preregistration import FrozenPlan

# What a deviation can touch, beside one of `analysis.tests` or a study named in the plan.
EVERYTHING, NOTHING, EVERY_TEST, MODEL = "everything", "nothing", "every test", "model"
JOINT_FIT, COMPARISON = "joint fit with {}", "comparison with {}"


@dataclass(frozen=True)
class Deviation:
    """One setting that is not as frozen, and the results that it makes `exploratory`."""

    setting: str
    frozen: str
    used: str
    exploratory: str


@dataclass(frozen=True)
class Adherence:
    """`plan` is None if its file is lost. `timing` says whether it came before the data."""

    plan: FrozenPlan | None
    deviations: list[Deviation]
    timing: str

    def touches(self, rests_on: Iterable[str]) -> bool:
        """Whether any deviation reaches a result that rests on these parts of the plan."""
        return any(each.exploratory in {EVERYTHING, *rests_on} for each in self.deviations)
