"""Refit every dataset under each specification, and see which conclusions hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.modeling.candidates import observe
from hunchlab.analysis.modeling.conclusions import (
    Effect,
    effect_row,
    is_under_more_pressure,
    pressure_row,
    unpacking_effects,
)
from hunchlab.analysis.study_model import scene_model
from hunchlab.analysis.modeling.specifications import (
    CHOICES,
    Recipe,
    Specification,
    own_specification,
)
from hunchlab.analysis.overlay import Fit, fit_groups, fit_model, samples_difference
from hunchlab.analysis.papers.speed_split import HALVES, SPLITS, half_name
from hunchlab.errors import StudyError
from hunchlab.experiments.study import Study
from hunchlab.progress import Progress

_FIT_COLUMNS = ("hidden", "samples", "samples_low", "samples_high", "at_edge")
COLUMNS = [
    *(
        "study",
        "specification",
        *CHOICES,
        "topics",
        "stop_list",
        "form",
        "own",
        *_FIT_COLUMNS,
        "rmse",
    ),
    *("conclusion", "contrast", "observed", "estimate", "low", "high", "holds", "simulated"),
]


@dataclass(frozen=True, eq=False)
class Subject:
    """A dataset under audit, with its fit under the study's own choices."""

    dataset: Dataset
    study: Study
    fit: Fit
    effects: list[Effect]

    @classmethod
    def of(cls, dataset: Dataset, study: Study, seed: int) -> "Subject":
        fit = fit_model(dataset.answers.assign(study=study.name), study, seed=seed)
        cells, _ = observe(study, dataset.answers)
        return cls(dataset, study, fit, list(unpacking_effects(cells)))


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
    """robustness.csv, and a sentence for each study that another scene model cannot serve."""
    rows: list[dict[str, Any]] = []
    gaps = []
    for number, specification in enumerate(specifications, start=1):
        found, unserved = _refit(subjects, specification, seed)
        rows += [row | {"specification": number} for row in found]
        gaps += unserved
        progress(number, len(specifications))
    order = {subject.dataset.name: place for place, subject in enumerate(subjects)}
    rows.sort(key=lambda row: order[row["study"]])
    types = dict.fromkeys(["samples_low", "samples_high"], "Int64")
    types |= dict.fromkeys(["observed", "estimate", "low", "high"], "float")
    return pd.DataFrame(rows, columns=COLUMNS).astype(types), gaps


def _refit(
    subjects: Sequence[Subject], specification: Specification, seed: int
) -> tuple[list[dict[str, Any]], list[str]]:
    studies, fits, gaps = {}, {}, []
    for subject in subjects:
        study = studies[subject] = specification.apply(subject.study)
        try:
            answers = subject.dataset.answers.assign(study=study.name)
            fits[subject] = fit_model(answers, study, seed=seed)
        except StudyError as error:
            gaps.append(f"The scene model “{specification.scenes}” was not used. {error}")
    rows = []
    for subject, fit in fits.items():
        study = studies[subject]
        found = [effect_row(e, e.sign(subject.fit), study, fit) for e in subject.effects]
        found += [
            pressure_row(
                subject.dataset.name, calm.dataset.name, samples_difference(fit, fits[calm])
            )
            for pressed, calm in _pressure_pairs(list(fits))
            if pressed is subject
        ]
        found += _speed_rows(subject.dataset, study, fit.hidden, seed)
        shared = _description(subject, specification, study, fit)
        rows += [shared | row for row in found]
    return rows, gaps


def _speed_rows(dataset: Dataset, study: Study, hidden: int, seed: int) -> Iterator[dict[str, Any]]:
    """Fast answers against slow ones, with the number of hidden objects held."""
    answers = dataset.answers.assign(study=study.name)
    for split in SPLITS if dataset.has_speeds else ():
        halves = {half_name(split, half): answers[answers[split] == half] for half in HALVES}
        if all(map(len, halves.values())):
            fast, slow = fit_groups(halves, study, hidden=hidden, seed=seed).values()
            yield pressure_row("fast", half_name(split, "slow"), samples_difference(fast, slow))


def _description(
    subject: Subject, specification: Specification, study: Study, fit: Fit
) -> dict[str, Any]:
    recipe = Recipe.of(scene_model(study))
    # Always over items: the error on condition means would flatter the fits made to them.
    errors = fit.predictions["judgment"] - fit.predictions["prediction"]
    return {
        "study": subject.dataset.name,
        **specification.choices(),
        "topics": recipe.topics,
        "stop_list": ", ".join(recipe.stop_list),
        "form": specification.form(subject.study),
        "own": specification == own_specification(subject.study),
        **{name: getattr(fit, name) for name in _FIT_COLUMNS},
        "rmse": (errors**2).mean() ** 0.5,
        "simulated": subject.dataset.simulated,
    }
