"""The first step of every analysis of trials: from files to datasets under their plans."""

from collections.abc import Iterable
from pathlib import Path

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.loading import split_datasets
from hunchlab.analysis.data.options import ReadingOptions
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
