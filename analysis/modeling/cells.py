"""A study's observed cell means, and the least-squares search of a model's grid for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.predictions import cell_labels, prediction_grid
from hunchlab.analysis.study_model import cell_keys, model_of, stimuli_of
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Flags, Floats, Integers
from hunchlab.model.fitting import Totals, nearest_points, squared_errors
from hunchlab.model.interface import Axes


@dataclass(frozen=True, eq=False)
class Cells:
    """Observed cells. `places` are their positions in `model_cells(study)`."""

    study: Study
    places: Integers
    table: pd.DataFrame

    @property
    def means(self) -> Floats:
        return np.asarray(self.table["judgment"])

    def where(self, chosen: Flags) -> Self:
        return replace(self, places=self.places[chosen], table=self.table[chosen])

    def grid(self, axes: Axes) -> Floats:
        """The predictions of the study's model, as [cell, point]."""
        return prediction_grid(self.study, axes)[self.places].reshape(len(self.places), -1)

    def effects(self) -> tuple[Integers, Integers]:
        """The positions of the cells with a twin in the reference condition, and of those twins."""
        others = [key for key in cell_keys(self.study) if key != "condition"]
        keys = list(zip(*(self.table[key] for key in others), strict=True))
        is_reference = self.table["condition"] == reference_condition(self.study)
        twin = {keys[i]: i for i in np.flatnonzero(is_reference)}
        pairs = [(i, twin[key]) for i, key in enumerate(keys) if twin.get(key, i) != i]
        treated, twins = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return treated, twins


def reference_condition(study: Study) -> str | None:
    """What the model measures effects from. Of several, or of none, the baseline is preferred."""
    model = model_of(study)
    allowed = [each.condition for each in stimuli_of(study) if model.is_reference(each)]
    return study.baseline if study.baseline in allowed or not allowed else allowed[0]


def observe(
    study: Study, answers: pd.DataFrame, people: pd.Index | None = None
) -> tuple[Cells, Totals]:
    """The cells that `answers` fill, and the part in them of each of `people`."""
    people = pd.Index(answers["participant"].unique() if people is None else people).sort_values()
    asked = cell_places(study, answers)
    places = np.flatnonzero(np.bincount(asked))
    shape = (len(people), len(places))
    spots = people.get_indexer(answers["participant"]) * len(places) + places.searchsorted(asked)
    sums, counts = (
        np.bincount(spots, weights, shape[0] * shape[1]).reshape(shape).astype(float)
        for weights in (answers["judgment"].to_numpy(float), None)
    )
    table = cell_labels(study).iloc[places].reset_index(drop=True)
    table = table.assign(
        study=study.name, n_trials=counts.sum(0).astype(int), judgment=sums.sum(0) / counts.sum(0)
    )
    return Cells(study, places, table), Totals(sums, counts)


def cell_places(study: Study, answers: pd.DataFrame) -> Integers:
    """Each answer's position in `model_cells(study)`."""
    cells = cell_labels(study)[cell_keys(study)].fillna("")
    ours, theirs = np.zeros(len(cells), np.int64), np.zeros(len(answers), np.int64)
    unfit = f"The model cannot be fitted: {study.name} has no"
    advice = "Use the study file that these data came from."
    for key, column in cells.items():
        codes, names = pd.factorize(column)
        if key not in answers:
            raise HunchlabError(f"The model cannot be fitted without the column {key!r}.")
        which, labels = pd.factorize(answers[key], use_na_sentinel=False)
        found = names.get_indexer(["" if pd.isna(label) else str(label) for label in labels])
        if found.min() < 0:
            raise HunchlabError(f"{unfit} {key} {labels[found.argmin()]!r}. {advice}")
        ours, theirs = ours * len(names) + codes, theirs * len(names) + found[which]
    if (places := pd.Index(ours).get_indexer(theirs)).min() < 0:
        raise HunchlabError(
            f"{unfit} cell {answers[list(cells)].iloc[places.argmin()].to_dict()}. {advice}"
        )
    return np.asarray(places)


def search_grid(
    parts: Sequence[Cells], grid: Floats, draws: Floats | None = None
) -> tuple[Floats, Integers]:
    """The mean squared error at each point of `grid[cell, point]`, and the best points.

    The first is the best for the parts' means, and the others for each of `draws[draw, cell]`.
    """
    means = np.hstack([part.means for part in parts])
    draws = np.empty((0, len(means))) if draws is None else draws
    if model_of(parts[0].study).fit_on == "conditions":
        pooling = _condition_weights(parts)
        grid, means, draws = pooling @ grid, pooling @ means, draws @ pooling.T
    errors = squared_errors(grid, means)
    best = int(errors.argmin())
    return errors, np.array([best, *(nearest_points(grid, draws, best) if len(draws) else ())])


def _condition_weights(parts: Sequence[Cells]) -> Floats:
    """The matrix that turns cell means into the mean trial of each study at each set of levels."""
    cells = pd.concat([part.table for part in parts])
    factors = dict.fromkeys(name for part in parts for name in part.study.timeline.factors)
    keys = cells.columns.intersection(["study", "condition", *factors]).tolist()
    group = cells.groupby(keys, dropna=False).ngroup().to_numpy()
    weights = (group == np.arange(group.max() + 1)[:, None]) * cells["n_trials"].to_numpy()
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
