"""Mixed models with crossed participant and item effects: the fit, and simpler fallbacks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from hunchlab.analysis.data.codes import categories_of, varies
from hunchlab.analysis.data.formula import GROUPS, Formula
from hunchlab.analysis.stats.likelihood import Array, Optimum, maximise
from hunchlab.analysis.stats.logistic import TooLarge, is_separated, maximise_logistic
from hunchlab.analysis.stats.matrices import (
    Matrices,
    RandomBlock,
    build_matrices,
    complete_rows,
    still_correlated,
)
from hunchlab.analysis.stats.ttests import Row, as_rows, t_inference, with_holm

COLUMNS = [
    *("term", "estimate", "se", "df", "t", "p", "p_holm", "ci_low", "ci_high"),
    *("odds_ratio", "odds_ratio_low", "odds_ratio_high"),
    *("formula", "trials", "singular", "note"),
]
_NUMBERS = COLUMNS[1:-4]
INTERCEPT = "(Intercept)"
SINGULAR = (
    "The fit is singular: some combination of the random effects is estimated not to vary. That "
    "is common with random slopes, and the fit is kept."
)
SIMPLE_COEFFICIENTS = (
    "Where a term is part of an interaction, its coefficients are simple effects: they hold the "
    "other factor at its first level, or the covariate at 0."
)
# Past this, the Laplace approximation drives the estimates far from the likelihood's maximum.
MOST_LOG_ODDS_SD = 8

T = TypeVar("T")


class CannotFit(Exception):
    """The data hold too little for this model. The message says what is lacking."""


class NoOptimum(CannotFit):
    """The data do not settle this model's variances. They may settle a simpler one's."""


@dataclass(frozen=True)
class MixedFit:
    """The model that was fitted in the end. Without an `optimum`, the notes say why."""

    formula: Formula
    notes: list[str]
    design: Matrices | None = None
    optimum: Optimum | None = None
    gaps: list[str] = field(default_factory=list)
    is_simplified: bool = False

    def with_response(self, response: Array) -> "MixedFit | None":
        """What `fit_mixed` gives if only the response differs.

        None if that is another model, or if this one left rows out.
        """
        if self.design is None or self.is_simplified or len(response) != len(self.design.response):
            return None
        design = replace(self.design, response=response)
        try:
            optimum = converged_fit(design, reml=True)
        except CannotFit:
            return None
        notes = [note for note in self.notes if note != SINGULAR] + [SINGULAR] * optimum.singular
        return replace(self, notes=notes, design=design, optimum=optimum)

    def coefficients(self) -> pd.DataFrame:
        """The fixed effects. A term that could not be estimated has a row without numbers."""
        rows = [*self.coefficient_rows(), *({"term": term} for term in self.gaps)]
        numbers = {name: np.array([row.get(name, np.nan) for row in rows]) for name in _NUMBERS}
        table = pd.DataFrame(
            {
                "term": pd.array([row["term"] for row in rows], "str"),
                **numbers,
                "formula": str(self.formula),
                "trials": len(self.design.response) if self.design else 0,
                "singular": bool(self.optimum and self.optimum.singular),
                "note": " ".join(self.notes),
            },
            copy=False,
        )
        return with_odds_ratios(table) if self.formula.logistic else table

    def coefficient_rows(self) -> list[Row]:
        """The tests of the terms that were estimated."""
        if not (self.design and (fit := self.optimum)):
            return []
        numbers = t_inference(fit.estimates, fit.standard_errors, fit.df)
        rows = as_rows({"term": self.design.names, **numbers})
        untested = [row | {"p_holm": np.nan} for row in rows if row["term"] == INTERCEPT]
        return untested + with_holm(rows[len(untested) :])

    def variances(self) -> pd.DataFrame:
        """The standard deviation of each random effect, and of the residual."""
        rows = []
        if self.design and (fit := self.optimum):
            for block, covariance in zip(self.design.random, fit.covariances, strict=True):
                sds = np.sqrt(np.diag(covariance))
                rows += [(block.group, *pair) for pair in zip(block.names, sds, strict=True)]
            rows += [] if self.formula.logistic else [("residual", "", fit.sigma)]
        return pd.DataFrame(rows, columns=["group", "term", "sd"])


def with_odds_ratios(table: pd.DataFrame) -> pd.DataFrame:
    """Differences in log odds, with the ratios that they stand for."""
    names = {"odds_ratio": "estimate", "odds_ratio_low": "ci_low", "odds_ratio_high": "ci_high"}
    with np.errstate(over="ignore"):
        return table.assign(**{name: np.exp(table[log]) for name, log in names.items()})


def fit_mixed(answers: pd.DataFrame, formula: Formula, remarks: Sequence[str] = ()) -> MixedFit:
    """The REML fit of `formula`, or of the next simpler model. `remarks` begin its notes."""
    conditions = categories_of(answers[formula.factor])
    wanted = conditions[1:] if formula.factor in formula.columns() else []
    notes = list(remarks)
    try:
        rows = usable_rows(answers, formula, notes)
        fitted, design, optimum = first_to_converge(formula, partial(_reml_fit, rows), notes)
    except CannotFit as lack:
        notes.append(f"The model was not fitted: {lack}.")
        return MixedFit(formula, notes, gaps=[INTERCEPT, *wanted])
    if design.coding.has_interactions:
        notes.append(SIMPLE_COEFFICIENTS)
    if design.aliased:
        notes.append(f"The data cannot separate {', '.join(design.aliased)} from other terms.")
    present = categories_of(rows[formula.factor]) if wanted else []
    absent = [level for level in wanted if level not in present]
    if absent:
        notes.append(f"There are no answers in {', '.join(absent)}.")
    if optimum.singular:
        notes.append(SINGULAR)
    return MixedFit(fitted, notes, design, optimum, [*design.aliased, *absent], fitted != formula)


def usable_rows(answers: pd.DataFrame, formula: Formula, notes: list[str]) -> pd.DataFrame:
    """The rows that the model can use. Raises `CannotFit` if they are too few."""
    if not varies(people := answers["participant"]):
        raise CannotFit("fewer than two participants gave answers")
    if not formula.random and not people.is_unique:
        raise CannotFit("participants have several answers, and no random effect allows for that")
    rows = complete_rows(formula, answers)
    if left_out := len(answers) - len(rows):
        notes.append(f"{left_out:,} of the answers lack a value that the formula uses.")
    if formula.factor in rows:
        baseline = categories_of(answers[formula.factor])[0]
        if baseline not in categories_of(rows[formula.factor]):
            raise CannotFit(f"there are no answers in the baseline, {baseline}")
    for name in formula.columns():
        if not varies(rows[name]):
            raise CannotFit(f"{name} does not vary")
    notes += [
        f"The effects in {term} are correlated: as in lme4, || separates terms, and not the levels "
        "of a factor."
        for term in still_correlated(formula, rows)
    ]
    return rows


def first_to_converge(formula: Formula, attempt: Callable[[Formula], T], notes: list[str]) -> T:
    """What `attempt` gives for the fullest random effects that the data settle."""
    for simpler, change in _simplifications(formula):
        try:
            return attempt(formula)
        except NoOptimum as lack:
            notes.append(f"{formula} was not kept, since {lack}. So {change}.")
            formula = simpler
    return attempt(formula)


def _simplifications(formula: Formula) -> Iterator[tuple[Formula, str]]:
    """Ever simpler models. Slopes go last, since a model without them rejects too often."""
    steps = {
        Formula.with_equal_slopes: "the {0} slopes became an intercept for each {0} and condition",
        Formula.without_slopes: "the {0} slopes were dropped",
    }
    for simplify, change in steps.items():
        for group in GROUPS:
            if (simpler := simplify(formula, group)) != formula:
                yield simpler, change.format(group)
                formula = simpler


def _reml_fit(rows: pd.DataFrame, formula: Formula) -> tuple[Formula, Matrices, Optimum]:
    design = build_matrices(formula, rows)
    return formula, design, converged_fit(design, reml=True)


def converged_fit(design: Matrices, *, reml: bool) -> Optimum:
    """The optimum. Raises `CannotFit` if there is none to rely on."""
    n_trials, spread = len(design.response), design.response.std()
    if n_trials <= len(design.names) and not design.random:
        raise CannotFit("there are no more answers than effects")
    for block in design.random:
        if n_trials <= max(block.n_levels * len(block.names), len(design.names)):
            raise CannotFit(f"there are too few answers per {block.group} for its random effects")
        if _is_absorbed(block, design):
            raise CannotFit(
                f"each {block.group} has a fixed effect of its own, so none can be random"
            )
    if design.logistic:
        return _logistic_fit(design)
    optimum = maximise(design, reml=reml)
    if optimum is None or optimum.sigma <= 1e-3 * spread or not spread:
        raise CannotFit(
            "it accounts for the answers exactly, which leaves no error to test against"
        )
    if not optimum.converged:
        raise NoOptimum("it did not converge")
    if optimum.df.min() < 0.5:
        raise NoOptimum("there are too few answers to tell its variances apart")
    return optimum


def _logistic_fit(design: Matrices) -> Optimum:
    if is_separated(design):
        raise CannotFit(
            "every answer is the same in some cell or range of its predictors, so the odds there "
            "have no finite estimate"
        )
    try:
        optimum = maximise_logistic(design)
    except TooLarge:
        raise NoOptimum("it has too many random effects for a logistic fit") from None
    if not optimum.converged:
        raise NoOptimum("it did not converge")
    if any(np.diag(each).max() > MOST_LOG_ODDS_SD**2 for each in optimum.covariances):
        raise NoOptimum("nearly every participant or item always has the same answer")
    return optimum


def _is_absorbed(block: RandomBlock, design: Matrices) -> bool:
    """Whether the fixed effects span the block. Any variance then fits, with any standard error."""
    if block.n_levels > len(design.names):
        return False
    random = np.hstack([block.values * (block.levels == n)[:, None] for n in range(block.n_levels)])
    return bool(np.allclose(design.fixed @ np.linalg.lstsq(design.fixed, random)[0], random))
