"""The default random effects of a design with several factors, or with crossed items."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from hunchlab.analysis.data.formula import GROUPS, RandomTerm

# Slopes for k cells take k(k + 1) / 2 parameters: too many to fit well or quickly, past this.
MOST_SLOPES = 4
# With more factors, the default model has their main effects only.
MOST_FACTORS = 4
MOSTLY_COMPLETE = 0.75
# With fewer cells for each pair of participant and item, the repeats are slips and not a design.
FEWEST_REPEATS = 1.5

# Some terms, and a sentence for each way in which they are less than maximal.
Effects = tuple[tuple[RandomTerm, ...], list[str]]


def factorial_effects(group: str, answers: pd.DataFrame, factors: Sequence[str]) -> Effects:
    """Slopes for the factors that vary within `group`, or else an intercept for each of its cells.

    Those intercepts are the error terms of a repeated-measures ANOVA.
    """
    members = _count(answers, group)
    if not 1 < members < len(answers):
        return (), []
    if _count(answers, group, *factors) == _count(answers, *factors):
        return (), [f"Each cell has one {group}, so {group}s have no random effect."]
    within = [factor for factor in factors if _count(answers, group, factor) > members]
    if not within:
        return (RandomTerm("1", group),), []
    reason = _against_slopes(group, answers, within)
    if not reason:
        return (RandomTerm(" * ".join(within), group),), []
    terms = tuple(RandomTerm("1", ":".join(each)) for each in _strata(group, answers, within))
    if len(terms) == 1:
        return terms, [f"There are no {group} slopes, since no {group} has two answers in a cell."]
    return terms, [
        f"The model is less than maximal, since {reason}: an intercept for each {group} at each "
        f"level or cell of {' and '.join(within)} stands in for the {group} slopes."
    ]


def repeat_effects(
    answers: pd.DataFrame, factors: Sequence[str], random: Sequence[RandomTerm]
) -> tuple[RandomTerm, ...]:
    """An intercept for each participant's view of each item, if they meet it in several cells.

    Repeats within one cell need none: the other terms absorb them, which errs towards caution.
    """
    if not {term.group for term in random} >= {*GROUPS}:
        return ()
    pairs = _count(answers, *GROUPS)
    if _count(answers, *GROUPS, *factors) < FEWEST_REPEATS * pairs:
        return ()
    if pairs in (_count(answers, group) for group in GROUPS):
        return ()  # That group's own intercept already tells the pairs apart.
    return (RandomTerm("1", ":".join(GROUPS)),)


def _against_slopes(group: str, answers: pd.DataFrame, within: Sequence[str]) -> str:
    members, filled = _count(answers, group), _count(answers, group, *within)
    cells = math.prod(_count(answers, factor) for factor in within)
    if cells > MOST_SLOPES:
        return f"{group}s have more than {MOST_SLOPES} cells"
    if members <= cells:
        return f"there are too few {group}s"
    if len(answers) <= members * cells:
        return f"there are too few answers per {group}"
    if filled < MOSTLY_COMPLETE * members * cells or _count(answers, *within) < cells:
        return f"many {group}s lack some of the cells"
    return ""


def _strata(group: str, answers: pd.DataFrame, within: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """`group` with each subset of `within` that splits it further, but not into single answers."""
    counts: dict[tuple[str, ...], int] = {}
    for size in range(len(within) + 1 if len(within) <= MOST_FACTORS else 2):
        for subset in combinations(within, size):
            count = _count(answers, group, *subset)
            coarser = [n for other, n in counts.items() if {*other} < {*subset}]
            if count not in (len(answers), *coarser):
                yield group, *subset
            counts[subset] = count


def _count(answers: pd.DataFrame, *columns: str) -> int:
    """How many combinations of these categorical columns' values occur."""
    values = [answers[column].array for column in columns]
    cells = np.ravel_multi_index([v.codes for v in values], [len(v.categories) for v in values])
    return len(pd.unique(cells))
