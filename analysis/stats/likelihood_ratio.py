"""Likelihood-ratio tests of a mixed model's fixed terms, refitted by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from hunchlab.analysis.data.formula import Formula
from hunchlab.analysis.stats.matrices import build_matrices
from hunchlab.analysis.stats.mixed import CannotFit, converged_fit, first_to_converge, usable_rows

COLUMNS = ["term", "chi2", "df", "p", "analysis", "full", "reduced", "note"]


@dataclass(frozen=True)
class Ratio:
    """R's `anova(reduced, full)`. A test that could not be run has no numbers, and a note."""

    term: str
    analysis: str
    full: Formula
    reduced: Formula
    columns: list[str]  # Both models leave out the rows that lack any of these.
    chi2: float = np.nan
    df: float = np.nan
    note: str = ""

    @property
    def p(self) -> float:
        return float(special.chdtrc(self.df, self.chi2))


def ratios_table(ratios: list[Ratio]) -> pd.DataFrame:
    rows = [[getattr(ratio, name) for name in COLUMNS] for ratio in ratios]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"full": str, "reduced": str})


def likelihood_ratios(
    answers: pd.DataFrame, formula: Formula, analysis: str, remarks: Sequence[str] = ()
) -> list[Ratio]:
    """A type II test of each fixed term: both models lack the interactions that contain it.

    All the models have the same rows and the same random effects. `remarks` begin each note.
    """
    notes = list(remarks)
    try:
        rows = usable_rows(answers, formula, notes)
        ratios = first_to_converge(formula, lambda f: _compare(rows, f, analysis), notes)
    except CannotFit as lack:
        notes.append(f"The models were not fitted: {lack}.")
        ratios = _pairs(formula, analysis)
    return [replace(ratio, note=" ".join([*notes, ratio.note]).strip()) for ratio in ratios]


def _pairs(formula: Formula, analysis: str) -> list[Ratio]:
    terms = formula.terms(formula.fixed)
    intercept = "1" if terms.pop("1", None) else "0"

    def model(names: list[str]) -> Formula:
        written = names if names and intercept == "1" else [intercept, *names]
        return replace(formula, fixed=" + ".join(written))

    pairs = []
    for term, factors in terms.items():
        full = [name for name, theirs in terms.items() if not theirs > factors]
        reduced = [name for name in full if name != term]
        pairs.append(Ratio(term, analysis, model(full), model(reduced), formula.columns()))
    return pairs


def _compare(rows: pd.DataFrame, formula: Formula, analysis: str) -> list[Ratio]:
    @cache
    def fit(model: Formula) -> tuple[float, int]:
        if model.fixed == "0":
            raise CannotFit("a model without an intercept needs a second term")
        design = build_matrices(model, rows)
        return converged_fit(design, reml=False).deviance, len(design.names)

    ratios = []
    for ratio in _pairs(formula, analysis):
        full, reduced = fit(ratio.full), fit(ratio.reduced)
        if df := full[1] - reduced[1]:
            ratios.append(replace(ratio, chi2=max(reduced[0] - full[0], 0), df=df))
        else:
            ratios.append(replace(ratio, note="The data cannot separate it from the other terms."))
    return ratios
