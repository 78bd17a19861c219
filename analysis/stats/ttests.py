"""t-tests on participants' means, with intervals, effect sizes and Holm's correction."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special

from hunchlab.analysis.data.extensions import Where, rows_where
from hunchlab.analysis.stats.contrasts import CellMean, Contrast

COLUMNS = [
    *("term", "estimate", "se", "df", "t", "p", "p_holm", "ci_low", "ci_high"),
    *("d", "d_low", "d_high", "analysis", "test", "participants", "dropped", "note"),
]
_NUMBERS = COLUMNS[1:12]
_EFFECT_SIZE = ("d", "d_low", "d_high")
# Rounding leaves a trace of variance between scores that are equal.
_NO_SPREAD = 1e-9


def t_inference(estimate: ArrayLike, se: ArrayLike, df: ArrayLike) -> dict[str, Any]:
    """The columns from `estimate` to `ci_high`: a two-sided test and a 95% interval."""
    t = np.divide(estimate, se)
    margin = special.stdtrit(df, 0.975) * se
    return {
        "estimate": estimate,
        "se": se,
        "df": df,
        "t": t,
        "p": 2 * special.stdtr(df, -np.abs(t)),
        "ci_low": estimate - margin,
        "ci_high": estimate + margin,
    }


def holm(p: pd.Series) -> pd.Series:
    """Holm's adjusted p-values over the tests that could be run, as R's `p.adjust` gives."""
    # statsmodels' version runs the garbage collector, which takes longer than a whole mixed model.
    ranked = p.dropna().sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def participant_means(answers: pd.DataFrame, where: Where, of: str) -> NDArray[np.float64]:
    """Each participant's mean over the matching trials, in category order; NaN if none."""
    chosen = np.ones(len(answers), dtype=bool)
    for column, value in where.items():
        chosen &= (answers[column] == value).to_numpy()
    people = answers["participant"].cat
    codes, size = people.codes.to_numpy()[chosen], len(people.categories)
    totals = np.bincount(codes, answers[of].to_numpy()[chosen], minlength=size)
    counts = np.bincount(codes, minlength=size)
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def run_ttests(contrasts: Iterable[Contrast]) -> pd.DataFrame:
    """One row for each contrast. One that cannot be tested has no numbers, and a note."""
    table = pd.DataFrame(list(map(_ttest, contrasts)), columns=COLUMNS)
    table = table.astype(dict.fromkeys(_NUMBERS, float))
    for _, family in table.groupby("analysis"):
        table.loc[family.index, "p_holm"] = holm(family["p"])
    return table


def _ttest(contrast: Contrast) -> dict[str, Any]:
    samples = list(map(_scores, contrast.samples()))
    members = set().union(*map(_members, contrast.samples()))
    row = ttest_of_samples(samples)
    row |= {name: row[name] / contrast.groups_averaged for name in row.keys() & _EFFECT_SIZE}
    return row | {
        "term": contrast.term,
        "analysis": contrast.analysis,
        "test": "paired" if len(samples) == 1 else "welch",
        "dropped": len(members) - sum(map(len, samples)),
    }


def ttest_of_samples(
    samples: Sequence[NDArray[np.float64]], *, effect_size: bool = True
) -> dict[str, Any]:
    """R's `t.test` of whether the samples' means sum to 0: Welch's, if there are several."""
    sizes = np.array([len(scores) for scores in samples])
    row = {"participants": sizes.sum(), "note": ""}
    if sizes.min() > 0:
        row["estimate"] = estimate = sum(scores.mean() for scores in samples)
    if sizes.min() < 2:
        return row | {"note": "Fewer than two participants have the answers that it compares."}
    variances = np.array([scores.var(ddof=1) for scores in samples])
    sd = np.sqrt(variances.mean())
    if sd < _NO_SPREAD:
        return row | {"note": "It does not vary between participants, so there is no error term."}
    shares = variances / sizes
    se = np.sqrt(shares.sum())
    df = shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum() if len(samples) > 1 else sizes[0] - 1
    row |= t_inference(estimate, se, df)
    if not effect_size:
        return row
    low, high = (_noncentrality(estimate / se, df, tail) * se / sd for tail in (0.975, 0.025))
    return row | {"d": estimate / sd, "d_low": low, "d_high": high}


def _scores(cells: Sequence[CellMean]) -> NDArray[np.float64]:
    """The scores of the participants who have every cell."""
    answers, variables = cells[0].dataset.answers, cells[0].dataset.variables
    means = partial(participant_means, answers, of=variables.outcome)
    scores = np.sum([cell.weight * means(cell.where) for cell in cells], axis=0)
    if apart_from := cells[0].apart_from:
        scores = scores[np.isnan(means({variables.factor: apart_from}))]
    return np.asarray(scores[~np.isnan(scores)])


def _members(cells: Sequence[CellMean]) -> set[tuple[str, str]]:
    """The dataset and name of everyone who should have these cells, after exclusions."""
    dataset, factor = cells[0].dataset, cells[0].dataset.variables.factor
    trials = rows_where(dataset.filtered.trials, cells[0].group)
    if dataset.study is None:
        trials = trials[trials[factor].isin([cell.where[factor] for cell in cells])]
    return {(dataset.name, person) for person in trials["participant"].unique()}


def _noncentrality(t: float, df: float, tail: float) -> float:
    """The noncentrality at which `t` is the `tail` quantile (Steiger and Fouladi, 1997)."""
    spread = np.sqrt(1 + t**2 / (2 * df))

    def excess(noncentrality: float) -> float:
        below = special.nctdtr(df, noncentrality, t)
        return float((noncentrality < t if np.isnan(below) else below) - tail)

    return float(optimize.brentq(excess, t - 6 * spread, t + 6 * spread))
