"""Run the statistical tests that a dataset's plan asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.papers.speed_split import SPLITS
from hunchlab.analysis.stats.contrasts import Contrast, planned_contrasts, unpacked_conditions
from hunchlab.analysis.stats.default_model import default_model
from hunchlab.analysis.stats.formula import parse_formula
from hunchlab.analysis.stats.likelihood_ratio import Ratio, likelihood_ratios
from hunchlab.analysis.stats.mixed import MixedFit, fit_mixed
from hunchlab.analysis.stats.ttests import holm, run_ttests


@dataclass(frozen=True)
class Tests:
    """One dataset's tests. `ttests` has a row for each of `contrasts`, in the same order.

    `speed_models` has, for each split, the mixed model of condition by speed.
    """

    contrasts: list[Contrast]
    ttests: pd.DataFrame
    mixed: MixedFit | None
    speed_models: dict[str, MixedFit]
    ratios: list[Ratio]

    def mixed_tables(self) -> Iterator[pd.DataFrame]:
        """The tested coefficients of each mixed model, with the `analysis` that it belongs to."""
        if self.mixed:
            yield self.mixed.coefficients().assign(analysis="mixed_model")
        for split in self.speed_models:
            yield self.speed_interactions(split).assign(analysis=split)

    def speed_interactions(self, split: str) -> pd.DataFrame:
        """The rows of a split's model that compare each effect between fast and slow answers."""
        table = self.speed_models[split].coefficients()
        rows = table[table["term"].str.endswith(f":{split}[fast]")]
        return rows.assign(p_holm=holm(rows["p"]))


def run_tests(dataset: Dataset) -> Tests:
    """Every planned test that needs no other study and no sampling model."""
    plan, answers = dataset.plan, dataset.answers
    default = default_model(answers)
    formula, remarks = default.formula, default.notes
    if plan.formula:
        formula, remarks = parse_formula(plan.formula).folded(), []
    contrasts = list(planned_contrasts(dataset))
    mixed = fit_mixed(answers, formula, remarks) if "mixed_model" in plan.tests else None
    speed_models, ratios = {}, []
    if "likelihood_ratios" in plan.tests:
        ratios += likelihood_ratios(answers, formula, "mixed_model", remarks)
    for split in SPLITS if dataset.has_speeds else ():
        by_speed = replace(default.formula, fixed=f"condition * {split}")
        speed_models[split] = fit_mixed(answers, by_speed, default.notes)
        ratios += likelihood_ratios(answers, by_speed, split, default.notes)
    return Tests(contrasts, run_ttests(contrasts), mixed, speed_models, ratios)


def untestable(dataset: Dataset) -> Iterator[str]:
    """A sentence for each planned analysis whose columns or design are lacking."""
    if "speed_split" in dataset.plan.tests and not dataset.has_speeds:
        yield f"{dataset.name} has no response times, so its planned speed_split was not run."
    if "unpackings" in dataset.plan.tests and not unpacked_conditions(dataset):
        yield f"{dataset.name} has no cue sets, so its planned unpackings tests were not run."
