"""The models and baselines that are cross-validated: each is fitted to cells to predict others."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.cells import Cells, search_grid
from hunchlab.analysis.study_model import model_of, modelling, with_model
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Floats

GRAND_MEAN, CONDITION_MEANS = "grand_mean", "condition_means"

Candidate = Callable[[Cells, Cells], Floats]


def rival_settings(study: Study, *, exact_only: bool) -> dict[str, dict[str, Any]]:
    """The study's own model, then its rivals: with `exact_only`, those that need no sampling."""
    with modelling(study) as (model, stimuli):
        return {
            name: settings
            for place, (name, settings) in enumerate(model.rivals().items())
            if not (place and exact_only) or model.at(**settings).is_exact(stimuli)
        }


def candidates(study: Study, *, exact_only: bool) -> dict[str, Candidate]:
    """The models, then the baselines."""
    rivals = rival_settings(study, exact_only=exact_only)
    models = {name: _fitted_model(settings) for name, settings in rivals.items()}
    return models | {CONDITION_MEANS: _condition_means, GRAND_MEAN: _grand_mean}


def _fitted_model(settings: Mapping[str, Any]) -> Candidate:
    variants: dict[int, Study] = {}

    def varied(cells: Cells) -> Cells:
        if id(cells.study) not in variants:
            variants[id(cells.study)] = with_model(cells.study, **settings)
        return replace(cells, study=variants[id(cells.study)])

    def predict(train: Cells, test: Cells) -> Floats:
        train = varied(train)
        axes = model_of(train.study).axes
        _, (best,) = search_grid([train], train.grid(axes))
        return np.asarray(varied(test).grid(axes)[:, best])

    return predict


def _grand_mean(train: Cells, test: Cells) -> Floats:
    return np.full(len(test.places), train.means.mean())


def _condition_means(train: Cells, test: Cells) -> Floats:
    which, names = pd.factorize(train.table["condition"])
    means = dict(zip(names, np.bincount(which, train.means) / np.bincount(which), strict=True))
    return np.array([means.get(name, train.means.mean()) for name in test.table["condition"]])
