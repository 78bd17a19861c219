"""An outcome that each participant has once: an answer, a score or another column of theirs."""

from dataclasses import replace

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.loading import outcome_notes, read_datasets
from hunchlab.analysis.data.measures import find_measure
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.questions import Questions, asked_questions
from hunchlab.analysis.data.variables import EVERYONE
from hunchlab.errors import HunchlabError
from hunchlab.experiments.scores import score_column
from hunchlab.tables import fold


def for_the_trials(options: ReadingOptions) -> ReadingOptions:
    """The options that say who is analysed, without those that are about the outcome."""
    return ReadingOptions(
        study=options.study,
        columns=options.columns,
        transform="none",
        plan=options.plan,
        pool_versions=options.pool_versions,
        workspace=options.workspace,
    )


def person_dataset(origin: Dataset, options: ReadingOptions) -> Dataset:
    """A row for each participant whom `origin` does not exclude, under the study's between factors.

    It has no study, whose plan and model are about the trials.
    """
    study, name = origin.study, options.outcome or ""
    if study is None:
        raise HunchlabError(f"{origin.name} has no study file to describe {name}. Give --study.")
    people, scale = _people(origin), options.scale
    notes = [note for note in origin.notes if note not in outcome_notes(origin)]
    for question, _ in asked_questions(study).values():
        if (measure := find_measure(question, name)) and measure.name in people:
            name, scale = measure.name, None if measure.is_binary else scale or measure.scale
            notes += [f"{name} is about the option {measure.option!r}."] * bool(measure.option)
    if fold(name) not in map(fold, people) and fold(score_column(name)) in map(fold, people):
        name = score_column(name)
    between = [f for f in study.factor_levels if f in study.timeline.between and f in people]
    people["condition"] = people[between[0]] if between else EVERYONE
    first = (
        [level for level in study.factor_levels[between[0]] if level in {*people["condition"]}]
        if between
        else []
    )
    asked = replace(
        options,
        study=None,
        columns=None,
        outcome=name,
        scale=scale,
        factors=[*between[1:], *options.added_factors],
        baseline=options.baseline or next(iter(first), None),
    )
    [dataset] = read_datasets(people.assign(simulated=origin.simulated), asked)
    excluded = origin.filtered.counts["participants"].sum()
    notes.append(
        f"Each participant has one {name}, so only factors that vary between participants apply. "
        f"The study's rules excluded {excluded:,} of them first. These tests are not in its plan."
    )
    trials = dataset.trials.assign(version="")
    return replace(
        dataset, name=origin.name, trials=trials, notes=notes + dataset.notes, origin=origin
    )


def _people(origin: Dataset) -> pd.DataFrame:
    questions, study = Questions(origin), origin.study
    table = questions.table if len(questions.table) else origin.filtered.trials
    own = table.columns[table.groupby("participant").nunique().max().reindex(table.columns) <= 1]
    people = table.drop_duplicates("participant").astype({"participant": str})
    people = people.set_index("participant")[own].astype(object)
    if origin.participants is not None:
        people = people.combine_first(origin.participants.set_index("participant")).loc[
            people.index
        ]
    for scale in questions.scales:
        people[score_column(scale.name)] = scale.scores
    of_trials = ["study", "version", "item", "block", "trial", "rt_ms", "timed_out", "flags"]
    within = [f for f in study.timeline.factors if f not in study.timeline.between] if study else []
    return people.drop(columns=[*of_trials, *within], errors="ignore").reset_index()
