"""Refit every dataset under each specification, and see which conclusions hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.modeling.cells import observe
from hunchlab.analysis.multiverse.conclusions import (
    Effect,
    condition_effects,
    effect_row,
    is_under_more_pressure,
    pressure_row,
)
from hunchlab.analysis.multiverse.specifications import Specification, own_specification
from hunchlab.analysis.overlay import Fit, fit_groups, fit_model
from hunchlab.errors import StudyError
from hunchlab.experiments.study import Study
from hunchlab.progress import Progress

_CONCLUSION = ("conclusion", "contrast", "observed", "estimate", "low", "high", "holds")


@dataclass(frozen=True, eq=False)
class Subject:
    """A dataset under audit, with its fit under the study's own choices."""

    dataset: Dataset
    study: Study
    fit: Fit
    effects: list[Effect]

    @classmethod
    def of(cls, dataset: Dataset, study: Study, seed: int) -> "Subject":
        fit = fit_model(dataset.judgments, study, seed=seed)
        cells, _ = observe(study, dataset.judgments)
        return cls(dataset, study, fit, list(condition_effects(cells)))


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
    seed: int,
    progress: Progress,
) -> tuple[pd.DataFrame, list[str]]:
    """robustness.csv, and a sentence for each study that another file cannot serve."""
    rows: list[dict[str, Any]] = []
    gaps = []
    for number, specification in enumerate(specifications, start=1):
        found, unserved = _refit(subjects, specification, seed)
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
    subjects: Sequence[Subject], specification: Specification, seed: int
) -> tuple[list[dict[str, Any]], list[str]]:
    studies, fits, gaps = {}, {}, []
    for subject in subjects:
        study = studies[subject] = specification.apply(subject.study)
        try:
            fits[subject] = fit_model(subject.dataset.judgments, study, seed=seed)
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
            found += _subgroup_rows(dataset, study, fit, seed)
        shared = {"study": dataset.name, "simulated": dataset.simulated}
        shared |= _description(subject, specification, study, fit)
        rows += [shared | row for row in found]
    return rows, gaps


def _subgroup_rows(
    dataset: Dataset, study: Study, whole: Fit, seed: int
) -> Iterator[dict[str, Any]]:
    """Hurried answers against calm ones, with all but the effort held."""
    for extension in dataset.extensions:
        for hurried, calm in extension.refits():
            if len(groups := dataset.refit_groups(extension, (hurried, calm))) == 2:
                fits = fit_groups(groups, study, seed=seed, **whole.beside_effort)
                yield pressure_row(f"{hurried.split()[0]} - {calm}", fits[hurried], fits[calm])


def _description(
    subject: Subject, specification: Specification, study: Study, fit: Fit
) -> dict[str, Any]:
    interval = [f"{fit.model.effort}_{end}" for end in ("low", "high") if fit.model.effort]
    # Always over items: the error on condition means would flatter the fits made to them.
    errors = fit.predictions["judgment"] - fit.predictions["prediction"]
    return {
        **specification.labels(study),
        **fit.model.about(),
        "form": specification.form(subject.study),
        "own": specification == own_specification(subject.study),
        **{name: getattr(fit, name) for name in (*fit.values, *interval, "at_edge")},
        "rmse": (errors**2).mean() ** 0.5,
    }
