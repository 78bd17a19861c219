"""Whether fitted parameters differ between the levels of a column."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.individual.people import SET
from hunchlab.analysis.stats.ttests import holm, ttest_of_samples

COLUMNS = [
    *("study", "model", "parameter", "by", "first", "second", "first_median", "second_median"),
    *("test", "participants", "estimate", "se", "df", "t", "p", "p_holm", "ci_low", "ci_high"),
    *("p_rank", "note"),
]
MAX_LEVELS = 12


def differences(estimates: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The second level minus the first, for each parameter that is not a belief about one set.

    Holm's correction covers the pairs of levels of one parameter.
    """
    shared = estimates[~estimates["is_belief"]]
    rows = [
        {"study": study, "model": model, "parameter": parameter, "by": column, **row}
        for column in by
        for (study, model, parameter), own in shared.groupby(
            ["study", "model", "parameter"], sort=False
        )
        for row in _pairs(own, column)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"p": float})
    families = table.groupby(["study", "model", "parameter", "by"])["p"]
    return table.assign(p_holm=families.transform(holm)) if rows else table


def _pairs(rows: pd.DataFrame, column: str) -> Iterator[dict[str, Any]]:
    values = rows.pivot_table("value", "participant", column, observed=True)
    if values.shape[1] > MAX_LEVELS and column == SET:
        return
    for first, second in combinations(values, 2):
        yield {"first": first, "second": second, **_test(values[first], values[second])}


def _test(first: pd.Series, second: pd.Series) -> dict[str, Any]:
    """Paired if most people are at both levels. A rank test goes with it, as counts are skewed."""
    from scipy.stats import mannwhitneyu, wilcoxon

    both = first.notna() & second.notna()
    is_paired = 2 * both.sum() > (first.notna() | second.notna()).sum()
    kept = both if is_paired else ~both
    x, y = (each[kept].dropna().to_numpy() for each in (first, second))
    row = ttest_of_samples([y - x] if is_paired else [y, -x], effect_size=False)
    if "p" in row:
        row["p_rank"] = (wilcoxon if is_paired else mannwhitneyu)(x, y).pvalue
    if len(x) and len(y):
        row |= {"first_median": np.median(x), "second_median": np.median(y)}
    return row | {"test": "paired" if is_paired else "Welch"}
