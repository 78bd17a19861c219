"""The first step of every analysis of trials: from files to datasets under their plans."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.loading import split_datasets
from hunchlab.analysis.data.options import PersonOutcomeError, ReadingOptions
from hunchlab.analysis.data.person_outcomes import for_the_trials, person_dataset
from hunchlab.analysis.data.reading import Data, Source, as_paths, read_sources
from hunchlab.analysis.preregistration.plans import hold_to_plans
from hunchlab.analysis.stats.combinations import refuse_unknown_cells
from hunchlab.errors import HunchlabError


def load_inputs(
    data: Data | Iterable[Data],
    options: ReadingOptions,
    out: str | Path | None,
    outputs: Iterable[str],
) -> tuple[list[Source], list[Dataset]]:
    """The inputs and their datasets. An input is refused if it is one of `outputs` in `out`."""
    data = [data] if isinstance(data, str | Path | pd.DataFrame) else list(data)
    try:
        return _load(data, options, out, outputs)
    except PersonOutcomeError:
        sources, origins = _load(data, for_the_trials(options), out, outputs)
    datasets = [person_dataset(origin, options) for origin in origins]
    refuse_unknown_cells(options.added_hypotheses, datasets)
    return sources, datasets


def _load(
    data: Data | Iterable[Data],
    options: ReadingOptions,
    out: str | Path | None,
    outputs: Iterable[str],
) -> tuple[list[Source], list[Dataset]]:
    sources = read_sources(data, options)
    paths = [] if out is None else [Path(out, name) for name in outputs]
    replaced = [path for path in paths if path.exists()]
    for source in sources:
        if source.path and any(map(source.path.samefile, replaced)):
            raise HunchlabError(f"The results would replace {source.path}. Choose another --out.")
    datasets = split_datasets(sources, options)
    refuse_unknown_cells(options.added_hypotheses, datasets)
    plans = as_paths(options.plan)
    return sources, hold_to_plans(datasets, sources, plans, Path(options.workspace))
