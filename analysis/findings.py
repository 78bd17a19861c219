"""Everything that one dataset shows: its tests, its means and the cognitive model's fit."""

from dataclasses import dataclass
from itertools import chain

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.exclusions import attrition
from hunchlab.analysis.data.extensions import Extension
from hunchlab.analysis.modeling.cross_validation import CrossValidation, compare
from hunchlab.analysis.overlay import Difference, Fit, fit_groups, fit_model, samples_difference
from hunchlab.analysis.stats.hypotheses import HypothesisTests, run_hypotheses
from hunchlab.analysis.stats.means import condition_means, item_means
from hunchlab.analysis.stats.options import Summaries, summarise
from hunchlab.analysis.stats.planned import Tests, run_tests
from hunchlab.errors import HunchlabError


@dataclass(frozen=True)
class Subgroups:
    """The means of one extension's subgroups, and any fits to them with all but the effort held."""

    extension: Extension
    means: dict[str, pd.DataFrame]
    fits: dict[str, Fit]

    @property
    def differences(self) -> dict[tuple[str, str], Difference]:
        """For each pair that was fitted, the first's effort minus the second's."""
        return {
            (first, second): samples_difference(self.fits[first], self.fits[second])
            for first, second in self.extension.refits()
            if first in self.fits and second in self.fits
        }


@dataclass(frozen=True)
class Findings:
    """`fit` is None without a model. If one could not be fitted, `fit_gap` says why."""

    dataset: Dataset
    tests: Tests
    hypotheses: HypothesisTests
    attrition: pd.DataFrame
    means: pd.DataFrame
    items: pd.DataFrame | None
    fit: Fit | None
    fit_gap: str
    subgroups: list[Subgroups]
    held_out: CrossValidation | None
    questions: Summaries


def examine(dataset: Dataset, *, seed: int) -> Findings:
    """Run the dataset's plan. `seed` fixes the bootstrap."""
    fit, fit_gap = _fit(dataset, seed)
    predictions = fit.predictions if fit else None
    tests = run_tests(dataset)
    return Findings(
        dataset=dataset,
        tests=tests,
        hypotheses=run_hypotheses(dataset, tests.of_means),
        attrition=attrition(dataset.trials, dataset.participants, dataset.variables),
        means=condition_means(dataset, predictions),
        items=item_means(dataset, predictions) if "item" in dataset.trials else None,
        fit=fit,
        fit_gap=fit_gap,
        subgroups=[_subgroups(dataset, each, fit, seed) for each in dataset.extensions],
        held_out=compare(dataset, exact_only=True, seed=seed) if fit else None,
        questions=summarise(dataset),
    )


def _subgroups(dataset: Dataset, extension: Extension, whole: Fit | None, seed: int) -> Subgroups:
    fits, means = {}, {}
    if whole and whole.model.effort and dataset.study and extension.refits():
        groups = dataset.refit_groups(extension, chain(*extension.refits()))
        fits = fit_groups(groups, dataset.study, seed=seed, **whole.beside_effort)
    for name, where in extension.subgroups().items():
        fit = fits.get(name, whole)
        means[name] = condition_means(dataset, fit.predictions if fit else None, where)
    return Subgroups(extension, means, fits)


def _fit(dataset: Dataset, seed: int) -> tuple[Fit | None, str]:
    study = dataset.study
    if study is None or study.model is None:
        return None, ""
    try:
        return fit_model(dataset.judgments, study, seed=seed), ""
    except HunchlabError as error:
        return None, str(error)
