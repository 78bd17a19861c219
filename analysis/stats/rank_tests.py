"""Wilcoxon's signed-rank and rank-sum tests, as R 4.5's `wilcox.test` runs them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_BELOW = 50
# Means that are equal can differ in their last bits, which would hide a tie.
DECIMALS = 9


def rank_test(samples: Sequence[NDArray[np.float64]], alternative: str) -> dict[str, Any]:
    """Whether one sample, or the sum of a draw from each of two, centres on 0. Empty for more."""
    # scipy.stats is slow to import, and most analyses have no hypothesis.
    from scipy import stats

    if len(samples) > 2:
        return {}
    first, *rest = (scores.round(DECIMALS) for scores in samples)
    sided = alternative.replace(".", "-")
    values = np.append(first, -rest[0]) if rest else np.append(np.abs(first), 0)
    untied = len(np.unique(values)) == len(values)
    method = "exact" if untied and max(map(len, samples)) < EXACT_BELOW else "asymptotic"
    if rest:
        name, test = "rank-sum", stats.mannwhitneyu(first, -rest[0], True, sided, method=method)
        statistic = test.statistic
    else:
        moved = first[first != 0]
        name = "signed-rank"
        test = stats.wilcoxon(moved, correction=True, alternative=sided, method=method)
        statistic = stats.rankdata(np.abs(moved))[moved > 0].sum()
    return {"rank_test": name, "rank_statistic": statistic, "rank_p": test.pvalue}
