"""The default mixed model: every random effect that the pattern of answers can identify."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hunchlab.analysis.data.formula import GROUPS, Formula, RandomTerm, cell_intercepts, indicators
from hunchlab.analysis.data.variables import (
    DEFAULT_VARIABLES,
    EVERYONE,
    Variables,
    outcome_blocks,
    variables_of,
)
from hunchlab.experiments.assignment import assign
from hunchlab.experiments.study import Study

# With fewer members, a variance or a covariance of their own would mostly be noise.
FEWEST_MEMBERS = 3
# Where many members lack one of two conditions, their correlation carries the rest into the
# contrast. Estimated from a few pairs, it comes out too high and the standard error too small.
ENOUGH_PAIRS, MOSTLY_PAIRED = 10, 0.75
# Cells fill evenly, so a larger sample than this repeats the same pattern.
MAX_PLANNED_TRIALS = 1_000_000

Effects = tuple[tuple[RandomTerm, ...], list[str]]


@dataclass(frozen=True)
class DefaultModel:
    """`notes` say where the formula has less than a slope for each condition that varies."""

    formula: Formula
    notes: list[str]


def default_model(answers: pd.DataFrame, variables: Variables = DEFAULT_VARIABLES) -> DefaultModel:
    """`outcome ~ factor`, with maximal random effects (Barr et al., 2013).

    Only who answered what decides it, never the answers.
    """
    random: list[RandomTerm] = []
    notes: list[str] = []
    factor = variables.factor
    names = indicators(list(answers[factor].cat.categories), factor)
    for group in GROUPS:
        if group in answers:
            counts = answers.groupby([group, factor], observed=True).size()
            terms, reasons = _effects(group, counts.unstack(fill_value=0), names)
            random += terms
            notes += reasons
    formula = Formula(variables.outcome, factor, tuple(random), factor)
    if used := [f"{name} is 1 in {c}" for c, name in names.items() if name in formula.columns()]:
        notes.append(f"In the formula, {', '.join(used)}, and 0 elsewhere.")
    return DefaultModel(formula, notes)


def planned_formula(study: Study) -> Formula:
    """The default formula if everyone in the planned sample answers every question."""
    timeline, variables = study.timeline, variables_of(study)
    slots = range(min(study.recruitment.participants, MAX_PLANNED_TRIALS // timeline.n_trials))
    assigned = [
        (slot, cell.item, cell.levels.get(study.main_factor or "", EVERYONE))
        for slot, block in product(slots, outcome_blocks(study))
        for cell in assign(timeline, block, slot, seed=0)
    ]
    design = pd.DataFrame(assigned, columns=[*GROUPS, variables.factor], dtype="category")
    return default_model(design, variables).formula


def _effects(group: str, counts: pd.DataFrame, names: dict[str, str]) -> Effects:
    """One group's terms, from its number of answers by member (rows) and condition (columns)."""
    sizes, cells = counts.to_numpy(), counts.to_numpy() > 0
    if len(counts) < 2 or sizes.sum() == len(counts):
        return (), []
    if cells.sum() == len(counts.columns):
        return (), [f"Each condition has one {group}, so {group}s have no random effect."]
    lone = list(counts.columns[cells.sum(axis=0) == 1])
    if cells.sum(axis=1).max() == 1:
        return (RandomTerm("1", group),), _borrowing(group, lone)
    if sizes.max() == 1:
        reason = f"no {group} has two answers in one condition"
        return (RandomTerm("1", group),), [f"There are no {group} slopes, since {reason}."]
    return _slopes(group, counts, names)


def _slopes(group: str, counts: pd.DataFrame, names: dict[str, str]) -> Effects:
    """Correlated effects within each arm: a set of conditions that members have in common."""
    factor = str(counts.columns.name)
    has = (counts.to_numpy() > 0).astype(int)
    shared = has.T @ has
    n_arms, arm_of = connected_components(shared)
    arms = [list(counts.columns[arm_of == arm]) for arm in range(n_arms)]
    members = dict(zip(counts.columns, np.diag(shared), strict=True))
    fillers = [arm[0] for arm in arms if len(arm) == 1 and members[arm[0]] < FEWEST_MEMBERS]
    arms = [arm for arm in arms if arm[0] not in fillers]

    either = np.add.outer(np.diag(shared), np.diag(shared)) - shared
    linked = shared >= np.clip(MOSTLY_PAIRED * either, FEWEST_MEMBERS, ENOUGH_PAIRS)
    if connected_components(linked)[0] > n_arms:
        return _equal_slopes(group, factor, f"too few {group}s link some of the conditions")
    if counts.to_numpy().sum() <= len(counts) * max(map(len, arms)):  # lme4's own limit
        return _equal_slopes(group, factor, f"there are too few answers per {group}")
    if len(arms) > 1 and fillers:
        return _equal_slopes(group, factor, f"there are too few {group}s in {', '.join(fillers)}")
    if len(arms) > 1:
        blocks = (" + ".join(["0", *map(names.__getitem__, arm)]) for arm in arms)
        return tuple(RandomTerm(block, group) for block in blocks), []
    slopes = " + ".join(map(names.__getitem__, arms[0][1:])) if fillers else factor
    return (RandomTerm(slopes, group),), _borrowing(group, fillers)


def _equal_slopes(group: str, factor: str, reason: str) -> Effects:
    return cell_intercepts(group, factor), [
        f"The model is less than maximal, since {reason}: an intercept for each {group} in each "
        f"condition stands in for the {group} slopes."
    ]


def _borrowing(group: str, conditions: list[str]) -> list[str]:
    return [
        f"The model is less than maximal: {condition} has too few {group}s for a variance of its "
        f"own, so its test assumes that they vary as the other {group}s do."
        for condition in conditions
    ]
