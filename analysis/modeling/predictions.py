"""The judgments that the scene model expects for a study's questions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hunchlab.analysis.study_model import (
    item_queries,
    model_settings,
    scene_model,
    with_model,
)
from hunchlab.errors import StudyError
from hunchlab.experiments.loading import load_study
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.chains import sample_judgments
from hunchlab.model.cache import kept
from hunchlab.model.scenes.space import expected_grid
from hunchlab.progress import Progress, no_progress

MAX_GRID_SIZE = 50_000_000


def predict(
    study: Study | str | Path,
    hidden: int | None = None,
    samples: int | None = None,
    *,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The expected judgment, from 0 to 100, as `item, condition, prediction`.

    `hidden` and `samples` default to the study's own. Options with no exact form are simulated.
    """
    study = with_model(load_study(study), hidden=hidden, samples=samples)
    settings = model_settings(study)
    predictions: list[float] = []
    for grid in _item_grids(study, [settings.hidden], settings.samples):
        predictions += grid[:, 0, -1].tolist()
        progress(len(predictions), len(study.timeline.cells))
    return pd.DataFrame(
        {
            "item": [question.item for question in study.timeline.cells],
            "condition": [question.levels["condition"] for question in study.timeline.cells],
            "prediction": predictions,
        }
    )


def simulate_answers(
    study: Study, cells: Sequence[Cell], asked: Integers, rng: np.random.Generator
) -> Floats:
    """The model's unrounded answers to `cells[asked[participant, trial]]`."""
    order = np.argsort(asked, axis=None, kind="stable")
    ends = np.bincount(asked.ravel(), minlength=len(cells)).cumsum()
    places = dict(zip(cells, np.split(order, ends[:-1]), strict=True))
    samples, judgments = [model_settings(study).samples], np.empty(asked.size)
    for item in item_queries(study, cells):
        for cell, query in item.queries.items():
            where = places[cell]
            judgments[where] = sample_judgments(item.space, query, samples, len(where), rng)[:, 0]
    return 100 * judgments.reshape(asked.shape)


def prediction_grid(
    study: Study, hiddens: Sequence[int] | None = None, max_samples: int | None = None
) -> Floats:
    """Expected judgments from 0 to 100, as a read-only array [question, k, N - 1].

    Questions are in the order of `study.timeline.cells`. The grid defaults to the study's own.
    """
    settings = model_settings(study)
    hiddens = tuple(hiddens or range(1, settings.max_hidden + 1))
    max_samples = max_samples or settings.max_samples
    if (size := len(study.timeline.cells) * len(hiddens) * max_samples) > MAX_GRID_SIZE:
        raise StudyError(
            f"{study.name}: the grid would hold {size:,} predictions, and the most is "
            f"{MAX_GRID_SIZE:,}. Lower model.max_samples or model.max_hidden."
        )
    choices = settings.model_dump_json(exclude={"hidden", "samples", "fit_on"})
    key = (study.timeline.cells, scene_model(study), choices, hiddens, max_samples)
    return kept.get(key, lambda: np.concatenate(list(_item_grids(study, hiddens, max_samples))))


def forget_grids() -> None:
    """Free the predictions that were kept for reuse."""
    kept.clear()


def _item_grids(study: Study, hiddens: Sequence[int], max_samples: int) -> Iterator[Floats]:
    for seed, item in enumerate(item_queries(study, study.timeline.cells)):
        queries = list(item.queries.values())
        grid = expected_grid(item.space, queries, hiddens, max_samples, seed=seed)
        yield np.multiply(grid, 100, out=grid)
