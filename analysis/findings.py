"""Everything that one dataset shows: its tests, its means and the cognitive model's fit."""

from dataclasses import dataclass

import pandas as pd

from hunchlab.analysis.dataset import Dataset
from hunchlab.analysis.exclusions import attrition
from hunchlab.analysis.means import condition_means, item_means, with_predictions
from hunchlab.analysis.overlay import Fit, fit_model
from hunchlab.analysis.planned import Tests, run_tests
from hunchlab.experiments.errors import HunchlabError
from hunchlab.model.errors import ModelError


@dataclass(frozen=True)
class Findings:
    """`fit` is None without a model. If one could not be fitted, `fit_gap` says why."""

    dataset: Dataset
    tests: Tests
    attrition: pd.DataFrame
    means: pd.DataFrame
    items: pd.DataFrame | None
    fit: Fit | None
    fit_gap: str


def examine(dataset: Dataset, *, seed: int) -> Findings:
    """Run the dataset's plan. `seed` fixes the bootstrap."""
    fit, fit_gap = _fit(dataset, seed)
    answers = with_predictions(dataset.answers, fit.predictions if fit else None)
    return Findings(
        dataset=dataset,
        tests=run_tests(dataset),
        attrition=attrition(dataset.trials, dataset.participants),
        means=condition_means(answers),
        items=item_means(answers) if "item" in answers else None,
        fit=fit,
        fit_gap=fit_gap,
    )


def _fit(dataset: Dataset, seed: int) -> tuple[Fit | None, str]:
    study = dataset.study
    if study is None or study.model is None:
        return None, ""
    try:
        return fit_model(dataset.answers.assign(study=study.name), study, seed=seed), ""
    except (HunchlabError, ModelError) as error:
        return None, str(error)
