"""Type III F tests with Satterthwaite's df, as `lmerTest::anova` gives them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hunchlab.analysis.stats.coding import Coding
from hunchlab.analysis.stats.likelihood import Array, Optimum
from hunchlab.analysis.stats.matrices import Matrices
from hunchlab.analysis.stats.mixed import INTERCEPT, MixedFit

COLUMNS = ["term", "f", "df1", "df2", "p", "held", "note"]
_NUMBERS = dict.fromkeys(COLUMNS[1:5], float)

# The expressions that a term multiplies.
Term = tuple[str, ...]


def anova(fit: MixedFit) -> pd.DataFrame:
    """A row for each fixed term. One that cannot be tested has no numbers, and a note.

    `held` names the covariates that the test holds at 0, which makes it one of a simple effect.
    """
    return pd.DataFrame(anova_rows(fit), columns=COLUMNS).astype(_NUMBERS)


def anova_rows(fit: MixedFit) -> list[dict[str, Any]]:
    if fit.design and fit.optimum:
        return list(_rows(fit.design, fit.optimum))
    terms = (term for term in fit.formula.terms(fit.formula.fixed) if term not in ("0", "1"))
    return [{"term": term, "held": "", "note": fit.notes[-1]} for term in terms]


def _rows(design: Matrices, optimum: Optimum) -> Iterator[dict[str, Any]]:
    coding = design.coding
    for term, weights in _hypotheses(design).items():
        wider = (other for other in coding.terms if {*other} > {*term})
        beside = dict.fromkeys(part for other in wider for part in other if part not in term)
        held = ", ".join(f"{_as_in_r(part)} = 0" for part in beside if part not in coding.factors)
        row: dict[str, Any] = {"term": ":".join(map(_as_in_r, term)), "held": held}
        if not len(weights):
            yield row | {"note": "The data cannot separate it from the other terms."}
            continue
        note = ""
        if INTERCEPT not in design.names and len(term) == 1 and term[0] in coding.factors:
            note = "The model has no intercept, so this may test whether every mean is 0."
        elif design.aliased and (beside or len(term) > 1):
            note = "Some cells are empty, so this compares only those that the data allow."
        yield row | _f_test(weights, optimum) | {"note": note}


def _as_in_r(expression: str) -> str:
    return re.sub(r" ?/ ?", "/", expression.replace(" ** ", "^"))


def _hypotheses(design: Matrices) -> dict[Term, Array]:
    """For each term, rows of weights on the coefficients, whose sums are 0 if it has no effect.

    They are SAS's type III estimable functions: in a coding with a column for every level, a term's
    are made orthogonal to those of the terms that contain it. The df depend on the choice of rows,
    so a lone term gets lmerTest's, which are of type I.
    """
    place = np.cumsum(design.kept) - 1
    columns = {
        term: [place[column] for column in own if design.kept[column]]
        for term, own in design.coding.terms.items()
    }
    identity = np.eye(len(design.names))
    if len(columns) == 1:
        triangle = np.asarray(np.linalg.qr(design.fixed, mode="r"))
        return {term: (triangle.T / np.diag(triangle)).T[own] for term, own in columns.items()}
    every_level = design.coding.encode(design.rows, every_level=True)
    functions = np.linalg.lstsq(design.fixed, every_level)[0].T
    hypotheses = {}
    for term, own in columns.items():
        wider = [
            c for other in columns if _contains(other, term, design.coding) for c in columns[other]
        ]
        shares = np.linalg.lstsq(functions[:, wider], functions[:, own])[0]
        hypotheses[term] = identity[own] - shares.T @ identity[wider]
    return hypotheses


def _contains(outer: Term, inner: Term, coding: Coding) -> bool:
    """Whether `outer` is `inner` times some factors. A further covariate does not count."""
    return {*outer} > {*inner} and {*outer} - {*inner} <= coding.factors


def _f_test(weights: Array, optimum: Optimum) -> dict[str, Any]:
    """The mean of independent t squared, with df that match its mean (Fai and Cornelius, 1996)."""
    axes = np.linalg.eigh(weights @ optimum.covariance @ weights.T)[1]
    estimates, errors, dfs = optimum.combine(axes.T @ weights)
    f, df1, df2 = np.mean((estimates / errors) ** 2), len(dfs), dfs[0]
    if np.isinf(df2):  # Wald's test, as in a logistic model.
        return {"f": f, "df1": df1, "df2": df2, "p": special.chdtrc(df1, df1 * f)}
    if np.ptp(dfs) > 1e-8:
        df2 = 2 + df1 / np.sum(1 / (dfs - 2)) if dfs.min() > 2 else 2
    return {"f": f, "df1": df1, "df2": df2, "p": special.fdtrc(df1, df2, f)}
