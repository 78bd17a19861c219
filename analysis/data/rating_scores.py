"""Scores as covariates. No export has those of ratings, so they are found from the answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.questions import Questions
from hunchlab.analysis.data.reading import Source
from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.analysis import Exclusions
from hunchlab.experiments.schema.scales import scales_of
from hunchlab.experiments.scores import score_column
from hunchlab.experiments.study import Study
from hunchlab.tables import fold


def covariate_header(name: str, study: Study | None, sources: Iterable[Source]) -> str:
    """A scale's name stands for its score, unless a column of the trials has that name."""
    is_scale = fold(name) in map(fold, scales_of(study.blocks if study else []))
    return fold(score_column(name) if is_scale and fold(name) not in _headers(sources) else name)


def rated_scales(study: Study | None, sources: Iterable[Source]) -> dict[str, str]:
    """The scales of ratings, by each header that can name one. A column of the trials wins."""
    taken = _headers(sources)
    return {
        header: scale
        for scale, parts in scales_of(study.blocks if study else []).items()
        for header in (fold(scale), fold(score_column(scale)))
        if parts[0][1].key is None and header not in taken
    }


def _headers(sources: Iterable[Source]) -> set[str]:
    return {header for source in sources for header in source.cells}


def with_scores(dataset: Dataset, scales: Mapping[str, str]) -> Dataset:
    """The dataset with a column for each key of `scales`, which holds that scale's scores."""
    # `robustness` lifts the exclusions, so everyone needs a score.
    everyone = dataset.plan.model_copy(update={"exclude": Exclusions(unfinished=False)})
    scores = {s.name: s.scores for s in Questions(replace(dataset, plan=everyone)).scales}
    if lacking := [scale for scale in scales.values() if scale not in scores]:
        raise HunchlabError(
            f"{dataset.name} has no answers to the scale {lacking[0]}, so it cannot be a "
            "covariate. Give the export's folder, with its participants.csv."
        )
    people = dataset.trials["participant"].astype(str)
    columns = {column: people.map(scores[scale]) for column, scale in scales.items()}
    return replace(dataset, trials=dataset.trials.assign(**columns))
