"""Means and standard deviations for a simulation, estimated from a pilot's trials."""

import numpy as np

from hunchlab.analysis.gathering import Choices, gather
from hunchlab.analysis.mixed import INTERCEPT, default_formula, fit_mixed
from hunchlab.analysis.reading import Data, read_source
from hunchlab.experiments.errors import HunchlabError
from hunchlab.experiments.modelling import Simulation
from hunchlab.experiments.study import Study


def estimate_simulation(study: Study, pilot: Data) -> Simulation:
    """The default mixed model's estimates, after the study's exclusions.

    A group's slope SDs are pooled over conditions, and their correlations are dropped.
    """
    datasets = gather([read_source(pilot, {})], Choices(study=study, pool_versions=True))
    if len(datasets) != 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise HunchlabError(f"The pilot holds {names}. Give the trials of one of them.")
    answers = datasets[0].answers
    fit = fit_mixed(answers, default_formula(answers))
    if fit.optimum is None or fit.gaps:
        raise HunchlabError(
            f"The pilot is too thin to simulate from. {' '.join(fit.notes)} "
            "Collect more, or state means and SDs in [simulation]."
        )
    effects = fit.coefficients().set_index("term")["estimate"]
    variances = fit.variances()

    def sd(group: str, *, slopes: bool = False) -> float:
        is_slope = ~variances["term"].isin([INTERCEPT, ""])
        found = variances["sd"][(variances["group"] == group) & (is_slope == slopes)]
        return float(np.sqrt((found**2).mean())) if len(found) else 0.0

    return Simulation(
        means={
            name: float(np.clip(effects[INTERCEPT] + effects.get(name, 0), 0, 100))
            for name in study.conditions
        },
        participant_sd=sd("participant"),
        participant_slope_sd=sd("participant", slopes=True),
        item_sd=sd("item"),
        item_slope_sd=sd("item", slopes=True),
        residual_sd=sd("residual"),
    )
