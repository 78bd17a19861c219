"""Means and standard deviations for a simulation, estimated from a pilot's trials."""

from dataclasses import replace

import numpy as np

from hunchlab.analysis.data.loading import read_datasets
from hunchlab.analysis.data.options import ReadingOptions
from hunchlab.analysis.data.reading import Data
from hunchlab.analysis.stats.default_model import default_model
from hunchlab.analysis.stats.marginal import margins_of
from hunchlab.analysis.stats.mixed import INTERCEPT, fit_mixed
from hunchlab.errors import HunchlabError
from hunchlab.experiments.hypotheses import EVERY_TRIAL
from hunchlab.experiments.schema.simulation import Simulation
from hunchlab.experiments.study import Study

# Of the normal distribution that is closest to the logistic one.
LOGISTIC_SD = 1.7


def estimate_simulation(study: Study, pilot: Data) -> Simulation:
    """The default mixed model's estimates, after the study's exclusions.

    A group's slope SDs are pooled over conditions, and their correlations are dropped. The study
    will use the pilot's items, so the means are those of these items and not of new ones.
    """
    # Answers are simulated as they are given, and any transform is then applied to them.
    options = ReadingOptions(study=study, pool_versions=True, transform="none")
    datasets = read_datasets(pilot, options)
    if len(datasets) != 1:
        names = ", ".join(dataset.name for dataset in datasets)
        raise HunchlabError(f"The pilot holds {names}. Give the trials of one of them.")
    answers, variables = datasets[0].answers, datasets[0].variables
    fit = fit_mixed(answers, default_model(answers, variables).formula)
    if fit.gaps or (margins := margins_of(fit)) is None:
        raise _too_thin(" ".join(fit.notes))
    assigned = {
        f: variables.spelled(f)
        for f in variables.others
        if variables.spelled(f) in study.factor_levels
    }
    cells = margins.cells(
        [factor for factor in margins.levels if factor in (variables.factor, *assigned)]
    )
    means = margins.test([(cell, 1.0)] for cell in cells)["estimate"].clip(*variables.scale)
    if means.isna().any():
        raise _too_thin("Some of its cells have no answers.")
    keys = [
        ":".join(
            f"{level}" if f == variables.factor else f"{assigned[f]}[{level}]"
            for f, level in cell.items()
        )
        for cell in cells
    ]
    if variables.is_binary:  # A simulation's SDs are then those of a latent variable.
        fit = fit_mixed(answers, replace(fit.formula, logistic=True))
        if fit.gaps:
            raise _too_thin(" ".join(fit.notes))
    variances = fit.variances()

    def sd(group: str, *, slopes: bool = False) -> float:
        is_slope = ~variances["term"].isin([INTERCEPT, ""])
        found = variances["sd"][(variances["group"] == group) & (is_slope == slopes)]
        return float(np.sqrt((found**2).mean())) if len(found) else 0.0

    def slope_sd(group: str) -> float:
        """A slope is the difference of two cells' intercepts, where those stand in for it."""
        groups = variances["group"]
        of_cells = variances["sd"][
            groups.str.startswith(f"{group}:") & (groups != "participant:item")
        ]
        return sd(group, slopes=True) or float(np.sqrt(2 * (of_cells**2).sum()))

    return Simulation(
        means={key or EVERY_TRIAL: mean for key, mean in zip(keys, means, strict=True)},
        participant_sd=sd("participant"),
        participant_slope_sd=slope_sd("participant"),
        item_sd=sd("item"),
        item_slope_sd=slope_sd("item"),
        residual_sd=LOGISTIC_SD if variables.is_binary else sd("residual"),
        same_items=True,
    )


def _too_thin(reason: str) -> HunchlabError:
    return HunchlabError(
        f"The pilot is too thin to simulate from. {reason} "
        "Collect more, or state means and SDs in [simulation]."
    )
