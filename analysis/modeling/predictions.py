"""The answers that a study's model expects for its cells, and simulated ones."""

from collections.abc import Hashable, Sequence
from math import log, prod
from pathlib import Path
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from hunchlab.analysis.data.predicted import option_values
from hunchlab.analysis.data.variables import EVERYONE
from hunchlab.analysis.study_model import (
    cell_keys,
    check_transform,
    load_study,
    model_cells,
    modelling,
    with_model,
)
from hunchlab.errors import StudyError
from hunchlab.experiments.responses.scale import LARGEST
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.interface import Axes, Model, Stimulus
from hunchlab.progress import Progress, no_progress

MAX_GRID_SIZE = 50_000_000
# An analysis or audit asks for the same grid many times.
GRIDS: LRUCache[Hashable, Floats] = LRUCache(200_000_000, lambda grid: grid.nbytes)


def predict(
    study: Study | str | Path,
    hidden: int | None = None,
    samples: int | None = None,
    *,
    model: str | Path | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """The expected outcome as `item, condition, prediction`, with any other `cell_keys`.

    `hidden` and `samples` default to the study's own. Options with no exact form are simulated.
    """
    study = with_model(load_study(study, model=model), hidden=hidden, samples=samples)
    check_transform(study)
    with modelling(study) as (own, stimuli):
        stated = {name: [getattr(own, name)] for name in own.axes}
        predictions = as_outcome(
            study, stimuli, own.predict_grid(stimuli, stated, progress)
        ).ravel()
    return cell_labels(study)[cell_keys(study)].assign(prediction=predictions)


def as_outcome(study: Study, stimuli: Sequence[Stimulus], predictions: Floats) -> Floats:
    """Shares as [cell, option, ...] become the outcome's means. Numbers stay as they are."""
    if not (options := stimuli[0].options):
        return predictions
    values = option_values(study, model_cells(study), options)
    return np.asarray(np.einsum("co,co...->c...", values, predictions))


def predictions_by_item(study: Study) -> dict[str, dict[str, float]]:
    """As a frozen plan holds them: by item, then by the other `cell_keys` joined with a slash."""
    by_item: dict[str, dict[str, float]] = {}
    for item, *keys, prediction in predict(study).fillna("").itertuples(index=False):
        by_item.setdefault(item, {})["/".join(keys)] = round(prediction, 4)
    return by_item


def simulate_answers(
    study: Study, cells: Sequence[Cell], asked: Integers, rng: np.random.Generator
) -> Floats:
    """The model's unrounded answers to `cells[asked[participant, trial]]`, or its shares."""
    place = {cell: place for place, cell in enumerate(model_cells(study))}
    with modelling(study) as (model, stimuli):
        answers = model.simulate(stimuli, np.array([place[cell] for cell in cells])[asked], rng)
    return np.exp(answers.clip(max=log(LARGEST) - 1)) if model.answers == "log" else answers


def prediction_grid(study: Study, axes: Axes | None = None) -> Floats:
    """The expected outcome as [cell, *axes]. The axes default to the model's own."""
    with modelling(study) as (model, stimuli):
        axes = model.axes if axes is None else axes
        if (size := len(stimuli) * prod(map(len, axes.values()))) > MAX_GRID_SIZE:
            limits = [f"model.{each.limit}" for each in model.parameters.values() if each.limit]
            raise StudyError(
                f"{study.name}: the grid would hold {size:,} predictions, and the most is "
                f"{MAX_GRID_SIZE:,}. Lower {' or '.join(limits) or 'the number of items'}."
            )
        return as_outcome(study, stimuli, _grid(model, stimuli, axes))


def cell_labels(study: Study) -> pd.DataFrame:
    """Each cell's block, item and levels, with the main factor as `condition`."""
    table = pd.DataFrame(
        [{"block": c.block.name, "item": c.item, **c.levels} for c in model_cells(study)]
    )
    return table.assign(condition=table.pop(study.main_factor) if study.main_factor else EVERYONE)


def _grid_key(model: Model, stimuli: Sequence[Stimulus], axes: Axes) -> Hashable:
    return (
        type(model),
        model.model_dump_json(exclude={"fit_on", *axes}),
        *model.hashes().values(),
        *(
            (each.item, each.options, *each.levels.items(), *each.fields.items())
            for each in stimuli
        ),
        *((name, *values) for name, values in axes.items()),
    )


@cached(GRIDS, _grid_key, Lock())
def _grid(model: Model, stimuli: Sequence[Stimulus], axes: Axes) -> Floats:
    grid = model.predict_grid(stimuli, axes)
    grid.flags.writeable = False
    return grid
