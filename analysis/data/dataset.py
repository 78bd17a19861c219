"""One study's trials, with the design and the plan by which they are analysed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.data.adherence import Adherence
from hunchlab.analysis.data.codes import categories_of, chosen_rows, codes_of, is_complete
from hunchlab.analysis.data.exclusions import Filtered, apply_exclusions
from hunchlab.analysis.data.extensions import Extension, extension_types, rows_where
from hunchlab.analysis.data.labels import natural_key
from hunchlab.analysis.data.measures import recognise
from hunchlab.analysis.data.variables import (
    EVERYONE,
    LOG_SHIFTS,
    Variables,
    conditions_of,
    export_headers,
    outcome_blocks,
    outcome_question,
    variables_of,
)
from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.experiments.study import Study

# What a table means by leaving out one of these columns.
TRUTH_DEFAULTS = {"timed_out": False, "finished": True, "simulated": False}
# A column of the answers as they were written, where they are labels. No header has this name.
LABEL = "Label"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Trials that may be pooled: one version of one study, and all real or all simulated.

    `name` fills the `study` column of the results. `trials` is every row, before exclusions.
    `variables` names its outcome and its factor, whose categories start with the baseline. Where
    versions were pooled, `pooled` has each one's study file, if it was found, and `study` is the
    commonest version's. `all_answers` has every question's answers, in all blocks. An outcome that
    each participant gave once has a row for each, and the dataset of their trials as its `origin`.
    """

    name: str
    trials: pd.DataFrame
    plan: Plan
    variables: Variables
    study: Study | None = None
    participants: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    adherence: Adherence | None = None  # None unless a plan was frozen.
    pooled: Mapping[str, Study | None] = field(default_factory=dict)
    all_answers: pd.DataFrame | None = None
    origin: "Dataset | None" = None
    background: pd.DataFrame | None = None  # As `read_background` gives it.

    @cached_property
    def filtered(self) -> Filtered:
        return apply_exclusions(self.trials, self.plan.exclude, self.participants)

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The trials that every test uses: those with an outcome, after exclusions."""
        kept = self.filtered.trials
        answers = chosen_rows(kept, is_complete(kept, [self.variables.outcome]))
        for extension in self.extensions:
            answers = extension.derive(answers)
        return answers

    @cached_property
    def judgments(self) -> pd.DataFrame:
        """The answers as a model is fitted to them: with `study`, `condition` and `judgment`."""
        named = {role: self.answers[name] for role, name in self.variables.by_role.items()}
        return self.answers.assign(study=self.study_name, **named)

    @cached_property
    def planned_extensions(self) -> list[Extension]:
        types = extension_types(self.plan.tests)
        return [extension(self.trials, self.variables, self.study) for extension in types]

    @property
    def extensions(self) -> list[Extension]:
        """The planned ones that these data allow."""
        return [extension for extension in self.planned_extensions if not extension.lacking()]

    @property
    def moderators(self) -> list[str]:
        return [name for extension in self.extensions for name in extension.moderators]

    def refit_groups(self, extension: Extension, names: Iterable[str]) -> dict[str, pd.DataFrame]:
        """The `judgments` in those of an extension's subgroups, but for any that is empty."""
        groups = {name: rows_where(self.judgments, extension.subgroups()[name]) for name in names}
        return {name: rows for name, rows in groups.items() if len(rows)}

    @property
    def deadline_ms(self) -> int | None:
        """The deadline, if everyone is known to have had the same one."""
        studies = self.pooled.values() or [self.study]
        deadlines = {outcome_question(s, self.plan).deadline_ms if s else None for s in studies}
        return deadlines.pop() if len(deadlines) == 1 else None

    @property
    def study_name(self) -> str:
        """The name by which other plans know this study, whatever its version."""
        if self.study:
            return self.study.name
        return str(self.trials["study"].iloc[0]) if "study" in self.trials else self.name

    @property
    def conditions(self) -> list[str]:
        return categories_of(self.trials[self.variables.factor])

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
        conditions = self.trials.groupby("participant")[self.variables.factor]
        return bool(conditions.nunique().max() == 1)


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
    trials, variables = _typed(trials, study, plan)
    variables = _settle_factors(trials, variables, study)
    name = name or (study.name if study else "data")
    return Dataset(name, trials, plan, variables, study, participants, notes or [])


def make_datasets(trials: pd.DataFrame, study: Study, n_samples: int) -> Iterator[Dataset]:
    """The dataset of each of some samples of one design, such as `simulate_samples` returns."""
    trials, variables = _typed(trials, study, study.analysis)
    labels = {name for cell in study.timeline.cells for name in cell.labels}
    trials = trials.astype(dict.fromkeys(labels.intersection(trials), "category"))
    # Names are looked up many times in each sample, which is slow where Arrow holds them.
    trials.columns = trials.columns.astype(object)
    for name, column in trials.select_dtypes("category").items():
        trials[name] = column.cat.rename_categories(column.cat.categories.astype(object))
    # In this order, and not as shown, the samples have the same design row by row.
    keys = [codes_of(trials[name])[0] for name in sorted(labels.intersection(trials))]
    number = np.arange(len(trials)) // (len(trials) // n_samples)
    trials = trials.take(np.lexsort([*keys, codes_of(trials["participant"])[0], number]))
    for sample in split_samples(trials, n_samples):
        settled = _settle_factors(sample, variables, study)
        yield Dataset(study.name, sample, study.analysis, settled, study)


def split_samples(trials: pd.DataFrame, n_samples: int) -> Iterator[pd.DataFrame]:
    size = len(trials) // n_samples
    for n in range(n_samples):
        sample = trials.iloc[n * size : (n + 1) * size]
        sample.index = pd.RangeIndex(size)
        yield sample


def _typed(trials: pd.DataFrame, study: Study | None, plan: Plan) -> tuple[pd.DataFrame, Variables]:
    """The outcome's trials, with it as numbers, and conditions, people and items as categories."""
    variables = variables_of(study, plan)
    if study is not None:
        trials, conditions = _in_study_terms(trials, study, plan), conditions_of(study, plan)
    else:
        found = trials[variables.factor].unique()
        conditions = sorted(found, key=lambda c: (c.casefold() != "packed", natural_key(c)))
    conditions.sort(key=lambda condition: condition != plan.baseline)
    trials = trials.assign(**{c: value for c, value in TRUTH_DEFAULTS.items() if c not in trials})
    trials[variables.factor] = pd.Categorical(trials[variables.factor], categories=conditions)
    variables = _settle_outcome(trials, variables, plan)
    for column in {"participant", "item"}.intersection(trials):
        trials[column] = trials[column].astype("category")
    return trials.reset_index(drop=True), variables


def _settle_outcome(trials: pd.DataFrame, variables: Variables, plan: Plan) -> Variables:
    """Make the outcome numbers, and return `variables` with what its column turned out to hold."""
    outcome, measure = trials[variables.outcome], variables.measure
    if measure is None:
        outcome, measure = recognise(outcome, has_scale=plan.scale is not None)
    if measure and measure.is_binary:
        if variables.transform:
            raise HunchlabError(f"{variables.outcome} has two values, so use no transform.")
        variables = replace(variables, measure=measure, scale=measure.scale)
    if measure and measure.labels:
        trials[LABEL] = outcome
    outcome = measure.values(outcome) if measure else outcome.astype(float)
    trials[variables.outcome] = _transformed(outcome, variables)
    return variables


def _settle_factors(trials: pd.DataFrame, variables: Variables, study: Study | None) -> Variables:
    """Make the other factors categorical, and return `variables` with those that divide people."""
    between = list(variables.between)
    for name in variables.others:
        header = variables.spelled(name)
        if name not in trials and header not in trials:
            raise HunchlabError(f"The trials lack the factor {header}. Add its column.")
        values = trials[name if name in trials else header]
        if declared := study and study.timeline.factors.get(header):
            values = values.astype("category")
            levels = [*declared.levels, *values.cat.categories]
            trials[name] = values.cat.set_categories(list(dict.fromkeys(levels)))
            continue
        trials[name] = values.astype("category")
        if trials.groupby("participant")[name].nunique().max() == 1:
            between.append(name)
    return replace(variables, between=tuple(between))


def _transformed(outcome: pd.Series, variables: Variables) -> pd.Series:
    if variables.transform is None:
        return outcome
    shifted = outcome + LOG_SHIFTS[variables.transform]
    if count := (shifted <= 0).sum():
        fix = "Use the transform log1p, which adds 1" if outcome.min() >= 0 else "Use no transform"
        raise HunchlabError(
            f"{variables.outcome_label} has no value in {count:,} of the trials, since "
            f"{variables.outcome} goes down to {outcome.min():g}. {fix}, or correct them."
        )
    return np.log(shifted)


def _in_study_terms(trials: pd.DataFrame, study: Study, plan: Plan) -> pd.DataFrame:
    """The trials of the outcome, under the variables' names, with any factor that items imply."""
    variables, headers = variables_of(study, plan), export_headers(study, plan)
    # Reversed, so that a response time that is the outcome keeps the outcome's name.
    names = {h: variables.by_role.get(role, role) for role, h in reversed(headers.items())}
    trials = trials.rename(columns={h: name for h, name in names.items() if name not in trials})
    if "block" in trials:
        trials = trials[trials["block"].isin([b.name for b in outcome_blocks(study, plan)])]
    implied: dict[str, Any] = {} if study.main_factor else {variables.factor: EVERYONE}
    for factor in variables.between:
        levels = {
            (cell.item, cell.levels[variables.spelled(factor)]) for cell in study.timeline.cells
        }
        if factor not in trials and "item" in trials and len(dict(levels)) == len(levels):
            implied[factor] = trials["item"].map(dict(levels))
    return trials.assign(**implied)
