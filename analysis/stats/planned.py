"""Run the statistical tests that a dataset's plan asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.data.codes import are_same
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.formula import GROUPS, Formula, parse_formula
from hunchlab.analysis.stats.anova import COLUMNS, anova
from hunchlab.analysis.stats.contrasts import Contrast, planned_contrasts
from hunchlab.analysis.stats.default_model import DefaultModel, default_of
from hunchlab.analysis.stats.likelihood_ratio import Ratio, likelihood_ratios
from hunchlab.analysis.stats.marginal import Margins, margins_of
from hunchlab.analysis.stats.mixed import MixedFit, fit_mixed
from hunchlab.analysis.stats.ttests import Row, run_ttests, with_holm


@dataclass(frozen=True)
class Tests:
    """One dataset's tests. `ttests` has a row for each of `contrasts`, in the same order.

    `moderated` has, for each of the dataset's moderators, the mixed model of it by condition.
    `of_means` is the model whose estimates are on the outcome's own scale, as a hypothesis is: the
    mixed model, or beside a logistic one the linear model of the same formula.
    """

    contrasts: list[Contrast]
    mixed: MixedFit | None
    moderated: dict[str, MixedFit]
    ratios: list[Ratio]
    of_means: MixedFit | None = None

    @cached_property
    def ttests(self) -> pd.DataFrame:
        return run_ttests(self.contrasts)

    @cached_property
    def anova(self) -> pd.DataFrame:
        return anova(self.mixed) if self.mixed else pd.DataFrame(columns=COLUMNS)

    @cached_property
    def margins(self) -> Margins | None:
        return margins_of(self.mixed) if self.mixed else None

    def mixed_tables(self) -> Iterator[pd.DataFrame]:
        """The tested coefficients of each mixed model, with the `analysis` that it belongs to."""
        if self.mixed:
            yield self.mixed.coefficients().assign(analysis="mixed_model")
        for moderator in self.moderated:
            yield self.interactions(moderator).assign(analysis=moderator)

    def interactions(self, moderator: str) -> pd.DataFrame:
        """The rows of a moderator's model that compare each effect between its levels."""
        table = self.moderated[moderator].coefficients()
        rows = self.interaction_rows(moderator)
        table = table[table["term"].isin([row["term"] for row in rows])]
        return table.assign(p_holm=np.array([row["p_holm"] for row in rows], float))

    def interaction_rows(self, moderator: str) -> list[Row]:
        fit = self.moderated[moderator]
        rows = [*fit.coefficient_rows(), *({"term": term} for term in fit.gaps)]
        return with_holm(
            [row for row in rows if re.search(rf":{moderator}\[[^]]*\]$", row["term"])]
        )


def run_tests(dataset: Dataset) -> Tests:
    """Every planned test that needs no other study and no sampling model."""
    plan, answers = dataset.plan, dataset.answers
    default = default_of(dataset)
    linear, remarks = _linear_model(dataset, default)
    is_binary = dataset.variables.is_binary
    logistic = is_binary and linear.response == dataset.variables.outcome
    formula = replace(linear, logistic=logistic)
    contrasts = list(planned_contrasts(dataset))
    mixed = fit_mixed(answers, formula, remarks) if "mixed_model" in plan.tests else None
    of_means = mixed
    if mixed and logistic:
        of_means = fit_mixed(answers, linear) if plan.hypotheses or dataset.adherence else None
    moderated, ratios = {}, []
    if "likelihood_ratios" in plan.tests:
        ratios += likelihood_ratios(answers, formula, "mixed_model", remarks)
    for moderator in dataset.moderators:
        crossed = replace(
            default.formula, fixed=f"{formula.factor} * {moderator}", logistic=is_binary
        ).with_covariates(dataset.variables.covariates)
        moderated[moderator] = fit_mixed(answers, crossed, default.notes)
        ratios += likelihood_ratios(answers, crossed, moderator, default.notes)
    return Tests(contrasts, mixed, moderated, ratios, of_means)


class RepeatedTests:
    """`run_tests` for many samples of one study, under one plan.

    Where a sample differs from the last one only in its outcome, and the plan fits one model to
    that, the formula and its columns serve again.
    """

    def __init__(self) -> None:
        self._last: tuple[Tests, dict[str, Any]] | None = None

    def __call__(self, dataset: Dataset) -> Tests:
        if tests := self._refitted(dataset):
            return tests
        tests, outcome = run_tests(dataset), dataset.variables.outcome
        if (fit := tests.mixed) and not tests.moderated and not tests.ratios:
            formula, answers = fit.formula, dataset.answers
            is_plain = formula.response == outcome and formula.effect_columns().count(outcome) == 1
            if is_plain and (tests.of_means or fit) is fit:
                names = {*formula.columns(), *GROUPS, *dataset.variables.factors} - {outcome}
                self._last = tests, {name: answers[name].array for name in names if name in answers}
        return tests

    def _refitted(self, dataset: Dataset) -> Tests | None:
        if self._last is None:
            return None
        (tests, columns), answers = self._last, dataset.answers
        if not all(are_same(answers[name].array, values) for name, values in columns.items()):
            return None
        response = answers[dataset.variables.outcome].to_numpy(float)
        if not (fit := tests.mixed and tests.mixed.with_response(response)):
            return None
        return Tests(list(planned_contrasts(dataset)), fit, {}, [], tests.of_means and fit)


def fit_of_means(dataset: Dataset) -> MixedFit:
    """Only the model that tests hypotheses: see `Tests.of_means`."""
    return fit_mixed(dataset.answers, *_linear_model(dataset, default_of(dataset)))


def _linear_model(dataset: Dataset, default: DefaultModel) -> tuple[Formula, list[str]]:
    """The plan's formula, or else the default one with its notes."""
    if not dataset.plan.formula:
        return default.formula, default.notes
    given = parse_formula(dataset.plan.formula, default.formula.factor).folded()
    return replace(given, others=default.formula.others), []


def untestable(dataset: Dataset) -> Iterator[str]:
    """A sentence for each planned analysis whose columns or design are lacking."""
    for extension in dataset.planned_extensions:
        if lacking := extension.lacking():
            planned = f"its planned {extension.name} tests"
            yield f"{dataset.name} has no {lacking}, so {planned} were not run."
