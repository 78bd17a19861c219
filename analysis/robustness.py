"""`robustness`: refit the model across its open choices, and compare it fairly with its rivals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.loading import Choices, gather
from hunchlab.analysis.data.reading import Data, Source, as_paths, read_sources
from hunchlab.analysis.modeling import cross_validation
from hunchlab.analysis.modeling.candidates import EXACT_SAMPLERS, SAMPLERS, modelled_study
from hunchlab.analysis.modeling.conclusions import FEWER_SAMPLES, summarise
from hunchlab.analysis.modeling.cross_validation import (
    MIN_PARTICIPANTS,
    FairComparison,
    compare,
    transfer,
)
from hunchlab.analysis.modeling.multiverse import Subject, refit_all
from hunchlab.analysis.modeling.specifications import (
    choices_not_run,
    named_scenes,
    refit_recipes,
    refit_scenes,
    specifications,
)
from hunchlab.analysis.preregistration.adherence import hold_to_plans
from hunchlab.analysis.results import refuse_to_overwrite, stack, write_table
from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import load_study
from hunchlab.experiments.study import Study
from hunchlab.model.errors import ModelError
from hunchlab.progress import Progress, no_progress

FILES = {
    "specifications": "robustness.csv",
    "conclusions": "robustness-conclusions.csv",
    "comparison": "robustness-comparison.csv",
}
REPORT = "robustness.html"


@dataclass(frozen=True, repr=False)
class Audit:
    """The tables that docs/robustness.md describes, and a sentence for all that was `not_run`."""

    subjects: list[Subject]
    specifications: pd.DataFrame
    within: dict[Subject, FairComparison]
    between: list[tuple[Dataset, pd.DataFrame]]
    not_run: list[str]
    sources: Sequence[Source]
    seed: int
    report: Path | None = None

    def __repr__(self) -> str:
        studies = ", ".join(subject.dataset.name for subject in self.subjects)
        return f"<Audit of {studies}: {', '.join(FILES)}>"

    @property
    def conclusions(self) -> pd.DataFrame:
        return summarise(self.specifications)

    @property
    def comparison(self) -> pd.DataFrame:
        within = [(subject.dataset, each.table) for subject, each in self.within.items()]
        return stack([*within, *self.between], cross_validation.COLUMNS)


def robustness(
    data: Data | Iterable[Data],
    out: str | Path | None = None,
    *,
    study: Study | str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    corpus: pd.DataFrame | str | Path | None = None,
    topics: Sequence[int] | None = None,
    scenes: Iterable[str | Path] | str | Path = (),
    exact_only: bool = False,
    pool_versions: bool = False,
    seed: int = 0,
    workspace: str | Path = ".",
    progress: Progress = no_progress,
) -> Audit:
    """Each conclusion under every combination of the model's choices, and the fair comparison.

    `data` is as for `analyze`. The number of topics and the stop list are varied by refitting to
    `corpus`, or by the fitted models in `scenes`. `exact_only` leaves out all that must be
    sampled. With `out`, the report, tables and figures are written there.
    """
    if topics and corpus is None:
        raise HunchlabError("Other numbers of topics need a corpus to refit. Add --corpus FILE.")
    models = named_scenes(as_paths(scenes))
    choices = Choices(
        study=None if study is None else load_study(study, Path(workspace)),
        columns=columns or {},
        pool_versions=pool_versions,
        workspace=Path(workspace),
    )
    sources = read_sources(data, choices.columns)
    if out is not None:
        refuse_to_overwrite(sources, Path(out), FILES.values())
    datasets = hold_to_plans(gather(sources, choices), sources, [], choices.workspace)
    subjects, unfit = _subjects(datasets, seed)
    samplers = EXACT_SAMPLERS if exact_only else SAMPLERS
    within = {subject: compare(subject.dataset, samplers, seed=seed) for subject in subjects}
    between = list(_transfers(subjects, samplers, seed))
    studies = [subject.study for subject in subjects]
    recipes = [] if corpus is None else refit_recipes(studies[0], topics)
    parts = _parts(progress, len(recipes) + 1)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) if out is None else Path(out) / "scenes"
        for recipe in recipes:
            label, path = refit_scenes(corpus, recipe, folder, seed=seed, progress=next(parts))
            models[label] = path
        unvaried = list(choices_not_run(studies[0], list(models.values()), exact_only=exact_only))
        every = specifications(studies, models, exact_only=exact_only)
        table, unserved = refit_all(subjects, every, seed=seed, progress=next(parts))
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
    subjects, gaps = [], []
    for dataset in datasets:
        if (study := modelled_study(dataset)) is None:
            gaps.append(
                f"{dataset.name} has no model to audit. Give a study file that has a [model] "
                "section with --study."
            )
            continue
        try:
            subjects.append(Subject.of(dataset, study, seed))
        except (HunchlabError, ModelError) as error:
            gaps.append(f"{dataset.name} was not audited. {error}")
    if not subjects:
        raise HunchlabError(" ".join(gaps))
    return subjects, gaps


def _transfers(
    subjects: list[Subject], samplers: Sequence[str], seed: int
) -> Iterator[tuple[Dataset, pd.DataFrame]]:
    for source, target in permutations(subjects, 2):
        alike = source.dataset.simulated == target.dataset.simulated
        if alike and target.fit.n_participants >= MIN_PARTICIPANTS:
            yield target.dataset, transfer(source.dataset, target.dataset, samplers, seed=seed)


def _untested(
    subjects: list[Subject], table: pd.DataFrame, *, exact_only: bool, has_transfers: bool
) -> Iterator[str]:
    if exact_only:
        yield "Importance sampling was not compared. Leave out --exact-only."
    for subject in subjects:
        if not subject.effects:
            yield f"No item of {subject.dataset.name} has both a packed and an unpacked answer."
    if FEWER_SAMPLES not in table["conclusion"].to_numpy():
        yield (
            f"“{FEWER_SAMPLES.capitalize()}” was not tested. It needs a plan with speed_split, or "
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
