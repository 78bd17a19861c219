"""One study's trials, with the design and the plan by which they are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from hunchlab.analysis.data.exclusions import Filtered, apply_exclusions
from hunchlab.analysis.data.labels import natural_key
from hunchlab.analysis.papers.speed_split import with_speeds
from hunchlab.analysis.preregistration.deviations import Adherence
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.study import Study

# What a table means by leaving out one of these columns.
TRUTH_DEFAULTS = {"timed_out": False, "finished": True, "simulated": False}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Trials that may be pooled: one version of one study, and all real or all simulated.

    `name` fills the `study` column of the results. `trials` is every row, before exclusions.
    The categories of its `condition` column start with the baseline. Where versions were pooled,
    `pooled` has each one's study file, if it was found, and `study` is the commonest version's.
    """

    name: str
    trials: pd.DataFrame
    plan: Plan
    study: Study | None = None
    participants: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    adherence: Adherence | None = None  # None unless a plan was frozen.
    pooled: Mapping[str, Study | None] = field(default_factory=dict)

    @cached_property
    def filtered(self) -> Filtered:
        return apply_exclusions(self.trials, self.plan.exclude, self.participants)

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The trials that every test uses: those with a judgment, after exclusions."""
        answers = self.filtered.trials.dropna(subset="judgment")
        return with_speeds(answers) if self.has_speeds else answers

    @property
    def has_speeds(self) -> bool:
        """Whether the plan splits answers by speed, and the data allow it."""
        return "speed_split" in self.plan.tests and "rt_ms" in self.trials

    @property
    def deadline_ms(self) -> int | None:
        """The deadline, if everyone is known to have had the same one."""
        studies = self.pooled.values() or [self.study]
        deadlines = {study.outcome.deadline_ms if study else None for study in studies}
        return deadlines.pop() if len(deadlines) == 1 else None

    @property
    def study_name(self) -> str:
        """The name by which other plans know this study, whatever its version."""
        if self.study:
            return self.study.name
        return str(self.trials["study"].iloc[0]) if "study" in self.trials else self.name

    @property
    def conditions(self) -> list[str]:
        return list(self.trials["condition"].cat.categories)

    @property
    def baseline(self) -> str:
        return self.conditions[0]

    @property
    def simulated(self) -> bool:
        return bool(self.trials["simulated"].any())

    @cached_property
    def is_between(self) -> bool:
        """Whether each participant has one condition. Missing answers never change this."""
        if self.study is not None:
            return self.study.main_factor in self.study.timeline.between
        return bool(self.trials.groupby("participant")["condition"].nunique().max() == 1)


def make_dataset(
    trials: pd.DataFrame,
    study: Study | None = None,
    *,
    plan: Plan | None = None,
    name: str | None = None,
    participants: pd.DataFrame | None = None,
    notes: list[str] | None = None,
) -> Dataset:
    """The dataset of typed `trials`, such as `simulate` returns. The plan defaults to the study's.

    Without a named baseline it is the study's first condition, or else `packed`, or else the
    first in natural order (5 before 10, and a before B).
    """
    plan = plan or (study.analysis if study else Plan())
    if study is not None:
        conditions = study.condition_names
    else:
        found = trials["condition"].unique()
        conditions = sorted(found, key=lambda c: (c.casefold() != "packed", natural_key(c)))
    conditions.sort(key=lambda condition: condition != plan.baseline)
    trials = trials.assign(
        **{column: value for column, value in TRUTH_DEFAULTS.items() if column not in trials},
        condition=pd.Categorical(trials["condition"], categories=conditions),
        judgment=trials["judgment"].astype(float),
    )
    for factor in study.timeline.between if study and "item" in trials else ():
        levels = {(cell.item, cell.levels[factor]) for cell in study.timeline.cells}
        if factor not in trials and len(dict(levels)) == len(levels):  # The item gives it away.
            trials[factor] = trials["item"].map(dict(levels))
    for column in {"participant", "item"}.intersection(trials):
        trials[column] = trials[column].astype("category")
    name = name or (study.name if study else "data")
    return Dataset(name, trials.reset_index(drop=True), plan, study, participants, notes or [])
