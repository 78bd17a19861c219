"""The fair comparison's models and baselines: each is fitted to some cells to predict others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.modeling.predictions import prediction_grid
from hunchlab.analysis.study_model import model_settings, with_model
from hunchlab.analysis.overlay import cell_totals, condition_weights
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Flags, Floats, Integers
from hunchlab.model.fitting import Totals, squared_errors

GRAND_MEAN, CONDITION_MEANS = "grand_mean", "condition_means"
SAMPLERS = ("mcmc_local", "bayes", "importance")
EXACT_SAMPLERS = SAMPLERS[:2]


@dataclass(frozen=True, eq=False)
class Cells:
    """Observed item-by-condition cells. `places` are their positions in `study.questions`."""

    study: Study
    places: Integers
    table: pd.DataFrame

    @property
    def means(self) -> Floats:
        return np.asarray(self.table["judgment"])

    def where(self, chosen: Flags) -> Self:
        return replace(self, places=self.places[chosen], table=self.table[chosen])

    def effects(self) -> tuple[Integers, Integers]:
        """The positions of the unpacked cells that have a packed twin, and of those twins."""
        cells = list(zip(self.table["item"], self.table["condition"], strict=True))
        packed = packed_condition(self.study)
        twin = {item: i for i, (item, condition) in enumerate(cells) if condition == packed}
        pairs = [(i, twin[item]) for i, (item, _) in enumerate(cells) if twin.get(item, i) != i]
        unpacked, twins = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return unpacked, twins


Rival = Callable[[Cells, Cells], Floats]


def observe(study: Study, answers: pd.DataFrame) -> tuple[Cells, Totals]:
    """The cells that `answers` fill, and each participant's part in them."""
    people = pd.Index(answers["participant"].unique()).sort_values()
    places, table, totals = cell_totals(study, answers, people)
    return Cells(study, places, table), totals


def modelled_study(dataset: Dataset) -> Study | None:
    return dataset.study if dataset.study and dataset.study.model else None


def packed_condition(study: Study) -> str:
    """The condition that names no examples. Of several, or of none, the baseline is preferred."""
    packed = [name for name, condition in study.conditions.items() if not condition.examples]
    return study.baseline if study.baseline in packed or not packed else packed[0]


def rivals(study: Study, samplers: Sequence[str]) -> dict[str, Rival]:
    """The study's own model, then the other `samplers`, then the baselines."""
    own = model_settings(study).sampler
    models = {name: _sampling_model(name, is_own=name == own) for name in (own, *samplers)}
    return models | {CONDITION_MEANS: _condition_means, GRAND_MEAN: _grand_mean}


def _sampling_model(sampler: str, *, is_own: bool) -> Rival:
    revise = partial(with_model, sampler=sampler, decision=None if is_own else "share")
    variants: dict[int, Study] = {}

    def variant(study: Study) -> Study:
        if id(study) not in variants:
            variants[id(study)] = revise(study)
        return variants[id(study)]

    def predict(train: Cells, test: Cells) -> Floats:
        settings = model_settings(variant(train.study))
        hiddens = range(1, settings.max_hidden + 1)
        # Exact Bayes is the same at every N.
        flat = sampler == "bayes" and settings.decision == "share"
        fitted, predicted = (
            prediction_grid(variant(cells.study), hiddens, 1 if flat else settings.max_samples)
            for cells in (train, test)
        )
        grid, means = fitted[train.places].reshape(len(train.places), -1), train.means
        if settings.fit_on == "conditions":
            pooling = condition_weights(train.table)
            grid, means = pooling @ grid, pooling @ means
        best = squared_errors(grid, means).argmin()
        return np.asarray(predicted.reshape(len(predicted), -1)[test.places, best])

    return predict


def _grand_mean(train: Cells, test: Cells) -> Floats:
    return np.full(len(test.places), train.means.mean())


def _condition_means(train: Cells, test: Cells) -> Floats:
    which, names = pd.factorize(train.table["condition"])
    means = dict(zip(names, np.bincount(which, train.means) / np.bincount(which), strict=True))
    return np.array([means.get(name, train.means.mean()) for name in test.table["condition"]])
