"""Means and standard deviations for a simulation, estimated from a pilot's trials."""

import numpy as np
import pandas as pd

from hunchlab.analysis.data.loading import read_datasets
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.reading import Data
from hunchlab.analysis.stats.default_model import default_model
from hunchlab.analysis.stats.mixed import INTERCEPT, fit_mixed
from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.simulation import Simulation
from hunchlab.experiments.study import Study


def estimate_simulation(study: Study, pilot: Data) -> Simulation:
    """The default mixed model's estimates, after the study's exclusions.

    A group's slope SDs are pooled over conditions, and their correlations are dropped. The study
    will use the pilot's items, so the means are those of these items and not of new ones.
    """
    datasets = read_datasets(pilot, ReadingOptions(study=study, pool_versions=True))
    if len(datasets) != 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise HunchlabError(f"The pilot holds {names}. Give the trials of one of them.")
    answers, variables = datasets[0].answers, datasets[0].variables
    formula = default_model(answers, variables).formula
    if not formula.random and answers["participant"].is_unique:
        return _from_single_answers(datasets[0].judgments)
    fit = fit_mixed(answers, formula)
    if fit.optimum is None or fit.gaps:
        raise _too_thin(" ".join(fit.notes))
    effects = fit.coefficients().set_index("term")["estimate"]
    variances = fit.variances()

    def sd(group: str, *, slopes: bool = False) -> float:
        is_slope = ~variances["term"].isin([INTERCEPT, ""])
        found = variances["sd"][(variances["group"] == group) & (is_slope == slopes)]
        return float(np.sqrt((found**2).mean())) if len(found) else 0.0

    def slope_sd(group: str) -> float:
        """A slope is the difference of two cells' intercepts, where those stand in for it."""
        return sd(group, slopes=True) or 2**0.5 * sd(f"{group}:{variables.factor}")

    return Simulation(
        means={
            name: float(np.clip(effects[INTERCEPT] + effects.get(name, 0), *variables.scale))
            for name in study.condition_names
        },
        participant_sd=sd("participant"),
        participant_slope_sd=slope_sd("participant"),
        item_sd=sd("item"),
        item_slope_sd=slope_sd("item"),
        residual_sd=sd("residual"),
        same_items=True,
    )


def _from_single_answers(answers: pd.DataFrame) -> Simulation:
    """With one answer each to one question, all the spread is between trials."""
    groups = answers.groupby("condition", observed=False)["judgment"]
    if groups.size().min() < 2:
        raise _too_thin(f"It has fewer than two answers in {groups.size().idxmin()}.")
    pooled_variance = np.average(groups.var(), weights=groups.size() - 1)
    return Simulation(
        means=groups.mean().to_dict(), participant_sd=0, residual_sd=float(np.sqrt(pooled_variance))
    )


def _too_thin(reason: str) -> HunchlabError:
    return HunchlabError(
        f"The pilot is too thin to simulate from. {reason} "
        "Collect more, or state means and SDs in [simulation]."
    )
