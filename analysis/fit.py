"""`fit`: models fitted to each participant, and compared on held-out answers and by BIC."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.reading import Data
from hunchlab.analysis.individual.candidates import Models, loaded
from hunchlab.analysis.individual.people import SET
from hunchlab.analysis.individual.results import FILES, REPORT, ModelFits
from hunchlab.analysis.individual.running import answer_settings, plan_fits, run_fits
from hunchlab.analysis.inputs import load_inputs
from hunchlab.analysis.results import write_table
from hunchlab.errors import HunchlabError
from hunchlab.experiments.hypotheses import as_texts
from hunchlab.model.interface import Target
from hunchlab.progress import Progress, no_progress
from hunchlab.tables import fold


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
    any `jobs` or Dask `scheduler`. With `out`, the report and tables are written there.
    """
    by = list(dict.fromkeys(map(fold, as_texts(by))))
    changes = {**(settings or {}), **answer_settings(rounding, lapse)}
    models = loaded(models)  # Before the study files, which may name them.
    options = ReadingOptions(**reading)
    roles = {fold(header): role for role, header in (options.columns or {}).items()}
    further = [name for name in by if roles.get(name, name) not in (SET, "item", "condition")]
    options = replace(options, factors=[*options.added_factors, *further])
    sources, datasets = load_inputs(data, options, out, FILES.values())
    planned = [
        plan_fits(_with_columns(each, by, roles), sources, models, changes, on, by)
        for each in datasets
    ]
    studies = run_fits(
        planned, folds=folds, seed=seed, jobs=jobs, scheduler=scheduler, progress=progress
    )
    results = ModelFits(list(studies), by, folds, seed, sources)
    return results if out is None else _write(results, Path(out))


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


def _write(results: ModelFits, out: Path) -> ModelFits:
    # Matplotlib is slow to import, and a caller who wants only the tables never needs it.
    from hunchlab.analysis.report.individual.fits import write_fits

    out.mkdir(parents=True, exist_ok=True)
    results = replace(results, folder=out)
    for name, file in FILES.items():
        write_table(getattr(results, name), out / file)
    write_fits(results, out / REPORT)
    return results
