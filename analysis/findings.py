"""Everything that one dataset shows: its tests, its means and the cognitive model's fit."""

from dataclasses import dataclass
from itertools import product

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.exclusions import attrition
from hunchlab.analysis.modeling.candidates import EXACT_SAMPLERS
from hunchlab.analysis.modeling.cross_validation import FairComparison, compare
from hunchlab.analysis.overlay import Difference, Fit, fit_groups, fit_model, samples_difference
from hunchlab.analysis.papers.speed_split import HALVES, SPLITS, half_name
from hunchlab.analysis.stats.contrasts import unpacked_conditions
from hunchlab.analysis.stats.means import condition_means, item_means, with_predictions
from hunchlab.analysis.stats.planned import Tests, run_tests
from hunchlab.errors import HunchlabError
from hunchlab.model.errors import ModelError


@dataclass(frozen=True)
class Half:
    """The fast or the slow answers' means, and their own fit with hidden objects held."""

    means: pd.DataFrame
    fit: Fit | None


@dataclass(frozen=True)
class Findings:
    """`fit` is None without a model. If one could not be fitted, `fit_gap` says why.

    `cue_sets` has the means of each, and `halves` is by split and half, where the plan asks.
    """

    dataset: Dataset
    tests: Tests
    attrition: pd.DataFrame
    means: pd.DataFrame
    items: pd.DataFrame | None
    fit: Fit | None
    fit_gap: str
    cue_sets: dict[str, pd.DataFrame]
    halves: dict[tuple[str, str], Half]
    held_out: FairComparison | None

    @property
    def speed_differences(self) -> dict[str, Difference]:
        """For each split, the fitted number of samples when fast minus that when slow."""
        fits = {key: half.fit for key, half in self.halves.items() if half.fit}
        return {
            split: samples_difference(fits[split, "fast"], fits[split, "slow"])
            for split in SPLITS
            if (split, "fast") in fits and (split, "slow") in fits
        }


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
        cue_sets={
            name: condition_means(answers, cue_set=name) for name in unpacked_conditions(dataset)
        },
        halves=_halves(dataset, fit, seed) if dataset.has_speeds else {},
        held_out=compare(dataset, EXACT_SAMPLERS, seed=seed) if fit else None,
    )


def _halves(dataset: Dataset, whole: Fit | None, seed: int) -> dict[tuple[str, str], Half]:
    answers = dataset.answers.assign(study=dataset.study_name)
    parts = {key: answers[answers[key[0]] == key[1]] for key in product(SPLITS, HALVES)}
    fits = {}
    if whole and dataset.study:
        groups = {half_name(*key): rows for key, rows in parts.items() if len(rows)}
        fits = fit_groups(groups, dataset.study, hidden=whole.hidden, seed=seed)
    halves = {}
    for key, rows in parts.items():
        fit = fits.get(half_name(*key))
        means = condition_means(with_predictions(rows, fit.predictions if fit else None))
        halves[key] = Half(means, fit)
    return halves


def _fit(dataset: Dataset, seed: int) -> tuple[Fit | None, str]:
    study = dataset.study
    if study is None or study.model is None:
        return None, ""
    try:
        return fit_model(dataset.answers.assign(study=study.name), study, seed=seed), ""
    except (HunchlabError, ModelError) as error:
        return None, str(error)
