"""`robustness`: refit the model across its open choices, and cross-validate it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from hunchlab.analysis.audit import FILES, Audit
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.reading import Data, as_paths
from hunchlab.analysis.individual import audit as event_audit
from hunchlab.analysis.individual.audit import EventAudit
from hunchlab.analysis.individual.levels import column_names, reading_also, with_columns
from hunchlab.analysis.inputs import load_inputs
from hunchlab.analysis.modeling.candidates import rival_settings
from hunchlab.analysis.modeling.cells import reference_condition
from hunchlab.analysis.modeling.cross_validation import (
    MIN_PARTICIPANTS,
    compare,
    transfer,
)
from hunchlab.analysis.multiverse.conclusions import pressure_conclusion
from hunchlab.analysis.multiverse.refits import Subject, refit_all
from hunchlab.analysis.multiverse.specifications import specifications, unvaried_choices
from hunchlab.analysis.papers.scene_variants import (
    named_scenes,
    refit_recipes,
    refit_scenes,
    unvaried_recipes,
)
from hunchlab.analysis.results import write_table
from hunchlab.analysis.study_model import chosen_name, model_of
from hunchlab.errors import HunchlabError
from hunchlab.progress import Progress, no_progress

REPORT = "robustness.html"


def robustness(
    data: Data | Iterable[Data],
    out: str | Path | None = None,
    *,
    corpus: pd.DataFrame | str | Path | None = None,
    topics: Sequence[int] | None = None,
    scenes: Iterable[str | Path] | str | Path = (),
    exact_only: bool = False,
    by: str | Iterable[str] = (),
    folds: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> Audit | EventAudit:
    """Each conclusion under every combination of the model's choices, and cross-validation.

    `data` and `reading` are as for `analyze`. The number of topics and the stop list are varied by
    refitting to `corpus`, or by the fitted models in `scenes`. `exact_only` leaves out all that
    must be sampled. With `out`, the report, tables and figures are written there.

    On judgments about events, it asks whether the best model changes with the choices of `fit`.
    `by`, `folds`, `jobs` and `scheduler` serve that audit, and are as for `fit`.
    """
    if topics and corpus is None:
        raise HunchlabError("Other numbers of topics need a corpus to refit. Add --corpus FILE.")
    files = named_scenes(as_paths(scenes))
    by = column_names(by)
    options = reading_also(ReadingOptions(**reading), by)
    added = [] if options.model is None else [chosen_name(options.model)]
    data = [data] if isinstance(data, str | Path | pd.DataFrame) else list(data)
    # Among event models, `model` is one more rival, and so it needs no study to stand in.
    as_given = options if options.study else replace(options, model=None)
    sources, datasets = load_inputs(data, as_given, out, FILES.values())
    if all(map(event_audit.has_events, datasets)):
        if corpus is not None or files:
            raise HunchlabError("Event models use no scenes. Leave out --corpus and --scenes.")
        running = {"folds": folds, "seed": seed, "jobs": jobs, "scheduler": scheduler}
        datasets = [with_columns(dataset, by, options) for dataset in datasets]
        events = event_audit.audit_events(
            datasets, sources, added, by, progress=progress, **running
        )
        return events if out is None else _write_events(events, Path(out))
    if by or folds or jobs or scheduler:
        raise HunchlabError("--by, --folds, --jobs and --scheduler are for events. Leave them out.")
    if as_given.model != options.model:
        sources, datasets = load_inputs(data, options, out, FILES.values())
    subjects, unfit = _subjects(datasets, seed)
    within = {
        subject: compare(subject.dataset, exact_only=exact_only, seed=seed) for subject in subjects
    }
    between = list(_transfers(subjects, exact_only, seed))
    studies = [subject.study for subject in subjects]
    recipes = [] if corpus is None else refit_recipes(studies[0], topics)
    parts = _parts(progress, len(recipes) + 1)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) if out is None else Path(out) / "scenes"
        for recipe in recipes:
            files.append(refit_scenes(corpus, recipe, folder, seed=seed, progress=next(parts)))
        unvaried = list(unvaried_recipes(studies[0], files))
        every = specifications(studies, files, exact_only=exact_only)
        if names := " and ".join(unvaried_choices(studies[0], every)):
            unvaried.append(f"Not every level of {names} was tried. Leave out --exact-only.")
        table, unserved = refit_all(subjects, every, progress=next(parts))
    untested = _untested(subjects, table, exact_only=exact_only, has_transfers=bool(between))
    not_run = list(dict.fromkeys([*unfit, *unvaried, *unserved, *untested]))
    audit = Audit(subjects, table, within, between, not_run, sources, seed)
    return audit if out is None else _write(audit, Path(out))


def _parts(progress: Progress, n_parts: int) -> Iterator[Progress]:
    """A callback for each equal part of one progress bar."""

    def advance(part: int, done: int, total: int) -> None:
        progress(1000 * part + 1000 * done // total, 1000 * n_parts)

    return (partial(advance, part) for part in range(n_parts))


def _subjects(datasets: Sequence[Dataset], seed: int) -> tuple[list[Subject], list[str]]:
    subjects: list[Subject] = []
    gaps = []
    for dataset in datasets:
        if event_audit.has_events(dataset):
            gaps.append(f"{dataset.name} has judgments about events. Audit it by itself.")
            continue
        if (study := dataset.study) is None or study.model is None:
            gaps.append(
                f"{dataset.name} has no model to audit. Give a study file that has a [model] "
                "section with --study, or name a column of events with --column event=NAME."
            )
            continue
        if subjects and type(model_of(study)) is not type(subjects[0].fit.model):
            gaps.append(f"{dataset.name} has another model. Audit it by itself.")
            continue
        try:
            subjects.append(Subject.of(dataset, study, seed))
        except HunchlabError as error:
            gaps.append(f"{dataset.name} was not audited. {error}")
    if not subjects:
        raise HunchlabError(" ".join(gaps))
    return subjects, gaps


def _transfers(
    subjects: list[Subject], exact_only: bool, seed: int
) -> Iterator[tuple[Dataset, pd.DataFrame]]:
    for source, target in permutations(subjects, 2):
        alike = source.dataset.simulated == target.dataset.simulated
        if alike and target.fit.n_participants >= MIN_PARTICIPANTS:
            yield (
                target.dataset,
                transfer(source.dataset, target.dataset, exact_only=exact_only, seed=seed),
            )


def _untested(
    subjects: list[Subject], table: pd.DataFrame, *, exact_only: bool, has_transfers: bool
) -> Iterator[str]:
    model = subjects[0].fit.model
    compared = rival_settings(subjects[0].study, exact_only=exact_only)
    for name in (name for name in model.rivals() if name not in compared):
        title = model.titles.get(name, name)
        yield f"{title[0].upper()}{title[1:]} was not compared. Leave out --exact-only."
    for subject in subjects:
        if not subject.effects:
            yield (
                f"No item of {subject.dataset.name} has answers in both "
                f"{reference_condition(subject.study) or 'a baseline'} and another condition."
            )
    if model.effort and (conclusion := pressure_conclusion(model)) not in set(table["conclusion"]):
        yield (
            f"“{conclusion.capitalize()}” was not tested. It needs a plan with speed_split, or "
            "the data of a study with a deadline or load and of the one in its compare_with."
        )
    if not has_transfers:
        yield (
            "How a fit on one study predicts another was not tested. It needs a second study with "
            f"{MIN_PARTICIPANTS} or more participants."
        )


def _write(audit: Audit, out: Path) -> Audit:
    # Matplotlib is slow to import, and a caller who wants only the tables never needs it.
    from hunchlab.analysis.report.robustness import write_audit

    out.mkdir(parents=True, exist_ok=True)
    for name, file in FILES.items():
        write_table(getattr(audit, name), out / file)
    return replace(audit, report=write_audit(audit, out / REPORT))


def _write_events(audit: EventAudit, out: Path) -> EventAudit:
    from hunchlab.analysis.report.individual.audit import write_event_audit

    out.mkdir(parents=True, exist_ok=True)
    for name, file in event_audit.FILES.items():
        write_table(getattr(audit, name), out / file)
    return replace(audit, report=write_event_audit(audit, out / REPORT))
