"""Refit every dataset under each specification, and see which conclusions hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.multiverse.conclusions import (
    Effect,
    condition_effects,
    effect_row,
    is_under_more_pressure,
    pressure_row,
)
from hunchlab.analysis.multiverse.specifications import Specification, own_specification
from hunchlab.analysis.overlay import Fit, Resampled, refit, resample_groups
from hunchlab.errors import StudyError
from hunchlab.experiments.study import Study
from hunchlab.progress import Progress

_CONCLUSION = ("conclusion", "contrast", "observed", "estimate", "low", "high", "holds")


@dataclass(frozen=True, eq=False)
class Subject:
    """A dataset under audit, with its fit under the study's own choices.

    Its trials are resampled once for every specification: all of them as `whole`, and in `splits`
    the hurried and the calm ones of each contrast.
    """

    dataset: Dataset
    study: Study
    fit: Fit
    effects: list[Effect]
    whole: list[Resampled]
    splits: list[tuple[str, list[Resampled], list[Resampled]]]

    @classmethod
    def of(cls, dataset: Dataset, study: Study, seed: int) -> "Subject":
        (whole,) = resample_groups({"all": dataset.judgments}, study, seed=seed).values()
        fit = refit(whole, study)
        splits = list(_splits(dataset, study, seed)) if fit.model.effort else []
        return cls(dataset, study, fit, list(condition_effects(whole[0].cells)), whole, splits)


def _splits(
    dataset: Dataset, study: Study, seed: int
) -> Iterator[tuple[str, list[Resampled], list[Resampled]]]:
    for extension in dataset.extensions:
        for hurried, calm in extension.refits():
            if len(groups := dataset.refit_groups(extension, (hurried, calm))) == 2:
                parts = resample_groups(groups, study, seed=seed)
                yield f"{hurried.split()[0]} - {calm}", parts[hurried], parts[calm]


def _pressure_pairs(subjects: Sequence[Subject]) -> Iterator[tuple[Subject, Subject]]:
    """Each study under pressure with the calmer one, where either plan compares the two."""
    for pressed in subjects:
        for calm in subjects:
            ours, theirs = pressed.dataset, calm.dataset
            planned = (
                theirs.study_name in ours.plan.compare_with
                or ours.study_name in theirs.plan.compare_with
            )
            # Versions of one study share a random stream, so their resamples are not independent.
            comparable = ours.simulated == theirs.simulated and ours.study_name != theirs.study_name
            if planned and comparable and is_under_more_pressure(pressed.study, calm.study):
                yield pressed, calm


def refit_all(
    subjects: Sequence[Subject],
    specifications: Sequence[Specification],
    *,
    progress: Progress,
) -> tuple[pd.DataFrame, list[str]]:
    """robustness.csv, and a sentence for each study that another file cannot serve."""
    rows: list[dict[str, Any]] = []
    gaps = []
    for number, specification in enumerate(specifications, start=1):
        found, unserved = _refit(subjects, specification)
        rows += [row | {"specification": number} for row in found]
        gaps += unserved
        progress(number, len(specifications))
    order = {subject.dataset.name: place for place, subject in enumerate(subjects)}
    rows.sort(key=lambda row: order[row["study"]])
    first = subjects[0]
    shared = _description(first, specifications[0], first.study, first.fit)
    table = pd.DataFrame(
        rows, columns=["study", "specification", *shared, *_CONCLUSION, "simulated"]
    )
    types = dict.fromkeys(["observed", "estimate", "low", "high"], "float")
    if (name := first.fit.model.effort) and first.fit.model.parameters[name].counts:
        types |= dict.fromkeys([f"{name}_low", f"{name}_high"], "Int64")
    return table.astype(types), gaps


def _refit(
    subjects: Sequence[Subject], specification: Specification
) -> tuple[list[dict[str, Any]], list[str]]:
    studies, fits, gaps = {}, {}, []
    for subject in subjects:
        study = studies[subject] = specification.apply(subject.study)
        try:
            fits[subject] = refit(subject.whole, study)
        except StudyError as error:
            gaps.append(f"“{specification.name}” was not used. {error}")
    rows = []
    for subject, fit in fits.items():
        study = studies[subject]
        dataset = subject.dataset
        found = [effect_row(effect, study, fit) for effect in subject.effects]
        if fit.model.effort:
            found += [
                pressure_row(f"{dataset.name} - {calm.dataset.name}", fit, fits[calm])
                for pressed, calm in _pressure_pairs(list(fits))
                if pressed is subject
            ]
            found += _subgroup_rows(subject, study, fit)
        shared = {"study": dataset.name, "simulated": dataset.simulated}
        shared |= _description(subject, specification, study, fit)
        rows += [shared | row for row in found]
    return rows, gaps


def _subgroup_rows(subject: Subject, study: Study, whole: Fit) -> Iterator[dict[str, Any]]:
    """Hurried answers against calm ones, with all but the effort held."""
    for contrast, *parts in subject.splits:
        hurried, calm = (refit(each, study, **whole.beside_effort) for each in parts)
        yield pressure_row(contrast, hurried, calm)


def _description(
    subject: Subject, specification: Specification, study: Study, fit: Fit
) -> dict[str, Any]:
    interval = [f"{fit.model.effort}_{end}" for end in ("low", "high") if fit.model.effort]
    # Always over items: the error on condition means would flatter the fits made to them.
    errors = fit.predictions["judgment"] - fit.predictions["prediction"]
    row = fit.row()
    return {
        **specification.labels(study),
        **fit.model.about(),
        "form": specification.form(subject.study),
        "own": specification == own_specification(subject.study),
        **{name: row[name] for name in (*fit.values, *interval, "at_edge")},
        "rmse": (errors**2).mean() ** 0.5,
    }
