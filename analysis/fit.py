"""`fit`: models fitted to each participant, and compared on held-out answers and by BIC."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.reading import Data, Source
from hunchlab.analysis.individual.candidates import Models, candidates, default_target, loaded
from hunchlab.analysis.individual.fitting import fit_units, fittable
from hunchlab.analysis.individual.people import SET, Unit, units_of
from hunchlab.analysis.individual.results import FILES, ModelFits, StudyFits
from hunchlab.analysis.inputs import load_inputs
from hunchlab.analysis.results import write_table
from hunchlab.analysis.workers import workers
from hunchlab.errors import HunchlabError
from hunchlab.experiments.hypotheses import as_texts
from hunchlab.model.interface import Target
from hunchlab.progress import Progress, no_progress
from hunchlab.tables import fold

MAX_FOLDS = 20
# A process takes about as long to start as this many fits take to run.
FITS_PER_PROCESS = 150


def fit(
    data: Data | Iterable[Data],
    out: str | Path | None = None,
    *,
    models: Models = (),
    on: Target | None = None,
    by: str | Iterable[str] = (),
    rounding: str | None = None,
    lapse: float | str | None = None,
    settings: Mapping[str, Any] | None = None,
    folds: int = 3,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **reading: Any,
) -> ModelFits:
    """Each model's parameters for each participant, and how the models compare.

    `data` and `reading` are as for `analyze`. `by` names columns, or `set`, at each of whose levels
    a person is fitted afresh. `lapse` is a share of guesses, or "fit". `settings` are others of the
    models', such as `{"complex": True}`. `folds=0` holds nothing out. The result is the same for
    any `jobs` or Dask `scheduler`. With `out`, the tables are written there.
    """
    if on not in (None, *get_args(Target)):
        raise HunchlabError(f"on is {on!r}. Use trials or means.")
    if folds and not 2 <= folds <= MAX_FOLDS:
        raise HunchlabError(f"folds is {folds}. Use 2 to {MAX_FOLDS}, or 0 to hold nothing out.")
    by = list(dict.fromkeys(map(fold, as_texts(by))))
    changes = {**(settings or {}), **_answer_settings(rounding, lapse)}
    models = loaded(models)  # Before the study files, which may name them.
    options = ReadingOptions(**reading)
    roles = {fold(header): role for role, header in (options.columns or {}).items()}
    further = [name for name in by if roles.get(name, name) not in (SET, "item", "condition")]
    options = replace(options, factors=[*options.added_factors, *further])
    sources, datasets = load_inputs(data, options, out, FILES.values())
    planned = [
        _plan(_with_columns(each, by, roles), sources, models, changes, on, by) for each in datasets
    ]
    total, done, studies = sum(len(units) for _, units in planned), 0, []
    n_fits = sum(len(units) * len(study.models) for study, units in planned) * (folds + 1)
    with workers(jobs, scheduler, useful=n_fits // FITS_PER_PROCESS) as run:
        for study, units in planned:
            fits = []
            for own in fit_units(units, study.models, study.on, run, folds=folds, seed=seed):
                fits += own
                progress(done := done + 1, total)
            studies.append(replace(study, fits=fits))
    results = ModelFits(studies, by, folds, seed, sources)
    return results if out is None else _write(results, Path(out))


def _answer_settings(rounding: str | None, lapse: float | str | None) -> dict[str, Any]:
    settings: dict[str, Any] = {} if rounding is None else {"rounding": rounding}
    if lapse is None or lapse == "fit":
        return settings | ({"fit_lapse": True} if lapse else {})
    try:
        return settings | {"lapse": float(lapse), "fit_lapse": False}
    except ValueError:
        raise HunchlabError(f"lapse is {lapse!r}. Give a share such as 0.02, or fit.") from None


def _with_columns(dataset: Dataset, by: Sequence[str], roles: Mapping[str, str]) -> Dataset:
    """The dataset with each column of `by` under the name by which it was asked for."""
    variables = dataset.variables
    ours = {fold(header): name for name, header in variables.spellings.items()}
    ours |= {header: variables.by_role.get(role, role) for header, role in roles.items()}
    ours["condition"] = variables.factor
    columns = {name: ours.get(name, name) for name in by if name != SET}
    if missing := [name for name in columns.values() if name not in dataset.trials]:
        raise HunchlabError(f"{dataset.name} has no column called {missing[0]}, which --by names.")
    trials = dataset.trials.assign(**{name: dataset.trials[own] for name, own in columns.items()})
    return replace(dataset, trials=trials)


def _plan(
    dataset: Dataset,
    sources: Sequence[Source],
    asked: Models,
    settings: Mapping[str, Any],
    on: Target | None,
    by: Sequence[str],
) -> tuple[StudyFits, list[Unit]]:
    """All that can be refused is refused here, before the first fit."""
    models = candidates(dataset, asked, settings)
    units, notes = units_of(dataset, sources, models.values(), by)
    if on is None and (on := default_target(models.values(), units[0].answers)) == "means":
        notes.append("The fits are to means, since a model gives single answers no likelihood.")
    units, left_out = fittable(units, models, on)
    return StudyFits(dataset, models, on, [], [*notes, *left_out]), units


def _write(results: ModelFits, out: Path) -> ModelFits:
    out.mkdir(parents=True, exist_ok=True)
    results = replace(results, folder=out)
    for name, file in FILES.items():
        write_table(getattr(results, name), out / file)
    return results
