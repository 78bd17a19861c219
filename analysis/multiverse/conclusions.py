"""The conclusions that a fitted model supports, and which choices they depend on."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.cells import Cells
from hunchlab.analysis.modeling.predictions import as_outcome
from hunchlab.analysis.overlay import Fit, samples_difference
from hunchlab.analysis.study_model import modelling
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Floats
from hunchlab.model.interface import Model

NO_EFFECT = "no effect"
SUMMARY_COLUMNS = [
    *("study", "conclusion", "contrast", "specifications", "holding", "share", "holds_in_own"),
    *("reversed_by", "simulated"),
]


@dataclass(frozen=True, eq=False)
class Effect:
    """One condition minus the reference, as `weights` on the observed cells.

    `sign` is the theory's direction: that of the model under its default choices. It is 0
    where the model does not tell the two conditions apart.
    """

    contrast: str
    weights: Floats
    cells: Cells
    sign: int

    @property
    def observed(self) -> float:
        return float(self.weights @ self.cells.means)


def condition_effects(cells: Cells) -> Iterator[Effect]:
    """Each condition's effect, averaged over the items that have both cells."""
    treated, reference = cells.effects()
    conditions = cells.table["condition"].to_numpy()
    with modelling(cells.study) as (model, stimuli):
        fields = type(model).model_fields
        defaults = {name: fields[name].default for name, c in model.choices.items() if c.levels}
        expected = as_outcome(cells.study, stimuli, model.at(**defaults).predict(stimuli))
    for condition in cells.study.condition_names:
        if n_items := (ours := conditions[treated] == condition).sum():
            weights = np.zeros(len(conditions))
            weights[treated[ours]], weights[reference[ours]] = 1 / n_items, -1 / n_items
            contrast = f"{condition} - {conditions[reference[0]]}"
            sign = int(np.sign(np.round(weights @ expected[cells.places], 9)))
            yield Effect(contrast, weights, cells, sign)


def shows(effect: float, sign: int, least: float) -> bool:
    """Whether an effect reaches `least` in that direction or, for a sign of 0, in neither."""
    return sign * effect >= least if sign else abs(effect) < least


def conclusion_names(model: Model) -> dict[int, str]:
    return {**model.effect_names, 0: NO_EFFECT}


def effect_row(effect: Effect, study: Study, fit: Fit) -> dict[str, Any]:
    """The effect that the fitted model predicts, with its interval over the fit's resamples."""
    estimate, *draws = (
        effect.weights @ replace(effect.cells, study=study).grid(fit.axes)[:, fit.points]
    )
    low, high = np.quantile(draws, [0.025, 0.975]) if draws else (np.nan, np.nan)
    return {
        "conclusion": conclusion_names(fit.model)[effect.sign],
        "contrast": effect.contrast,
        "observed": effect.observed,
        "estimate": estimate,
        "low": low,
        "high": high,
        "holds": shows(estimate, effect.sign, fit.unit.least),
    }


def pressure_conclusion(model: Model) -> str:
    counts = model.parameters[model.effort].counts if model.effort else ""
    return f"fewer {counts}s under pressure" if counts else f"lower {model.effort} under pressure"


def pressure_row(contrast: str, pressed: Fit, calm: Fit) -> dict[str, Any]:
    """Effort is weakly identified, so only an interval wholly below zero counts as less."""
    difference = samples_difference(pressed, calm)
    return {
        "conclusion": pressure_conclusion(pressed.model),
        "contrast": contrast,
        "estimate": difference.estimate,
        "low": difference.low,
        "high": difference.high,
        "holds": difference.high is not None and difference.high < 0,
    }


def is_under_more_pressure(study: Study, other: Study) -> bool:
    """Whether `study` has a shorter deadline or more to remember, and is easier in neither."""
    ours, theirs = (
        np.array([-(each.outcome.deadline_ms or np.inf), _memory_load(each)])
        for each in (study, other)
    )
    return bool((ours >= theirs).all() and (ours > theirs).any())


def _memory_load(study: Study) -> int:
    return max(sum(q.memory_load for q in block.questions) for block in study.timeline.analysed)


def by_conclusion(table: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """The rows of robustness.csv for each study's each conclusion."""
    keys = ["study", "conclusion", "contrast"]
    for names, rows in table.groupby(keys, sort=False):
        yield dict(zip(keys, names, strict=True)), rows


def summarise(table: pd.DataFrame, choices: Collection[str]) -> pd.DataFrame:
    """For each conclusion, how often it holds and which single choices reverse the study's own."""
    rows = [
        keys
        | {
            "specifications": len(rows),
            "holding": rows["holds"].sum(),
            "share": rows["holds"].mean(),
            "holds_in_own": _own(rows)["holds"],
            "reversed_by": "; ".join(a.name for a in alternatives(rows, choices) if a.reverses),
            "simulated": rows["simulated"].iloc[0],
        }
        for keys, rows in by_conclusion(table)
    ]
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS)


@dataclass(frozen=True)
class Alternative:
    """One departure from the study's own choices, among the specifications that make it.

    It `reverses` the conclusion if making that change alone alters whether it holds.
    """

    name: str
    holding: int
    specifications: int
    reverses: bool


def alternatives(rows: pd.DataFrame, choices: Collection[str]) -> Iterator[Alternative]:
    """Each alternative that one conclusion's `rows` tried."""
    own = _own(rows)
    n_changes = sum(rows[choice] != own[choice] for choice in choices)
    for choice in choices:
        for level, group in rows[rows[choice] != own[choice]].groupby(choice, sort=False):
            alone = rows["holds"][(rows[choice] == level) & (n_changes == 1)]
            reverses = bool((alone != own["holds"]).any())
            yield Alternative(f"{choice} = {level}", group["holds"].sum(), len(group), reverses)


def _own(rows: pd.DataFrame) -> Mapping[str, Any]:
    own: Mapping[str, Any] = rows[rows["own"]].to_dict("records")[0]
    return own
