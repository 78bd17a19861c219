"""Run the statistical tests that a dataset's plan asks for."""

from dataclasses import dataclass

import pandas as pd

from hunchlab.analysis.contrasts import Contrast, planned_contrasts
from hunchlab.analysis.dataset import Dataset
from hunchlab.analysis.formula import parse_formula
from hunchlab.analysis.mixed import MixedFit, default_formula, fit_mixed
from hunchlab.analysis.ttests import run_ttests


@dataclass(frozen=True)
class Tests:
    """One dataset's tests. `ttests` has a row for each of `contrasts`, in the same order."""

    contrasts: list[Contrast]
    ttests: pd.DataFrame
    mixed: MixedFit | None


def run_tests(dataset: Dataset) -> Tests:
    """Every planned test that needs no other study and no cognitive model."""
    plan, answers = dataset.plan, dataset.answers
    contrasts = list(planned_contrasts(dataset))
    mixed = None
    if "mixed_model" in plan.tests:
        formula = parse_formula(plan.formula) if plan.formula else default_formula(answers)
        mixed = fit_mixed(answers, formula)
    return Tests(contrasts, run_ttests(contrasts), mixed)
