"""The conclusions that a fitted model supports, and which choices they depend on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.candidates import Cells
from hunchlab.analysis.modeling.predictions import prediction_grid
from hunchlab.analysis.modeling.specifications import CHOICES
from hunchlab.analysis.overlay import Difference, Fit
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Floats

# One step of the slider. A smaller predicted effect does not count as an effect.
LEAST_EFFECT = 1.0
FEWER_SAMPLES = "fewer samples under pressure"
EFFECTS = {1: "subadditivity", -1: "superadditivity"}
_PREDICTED_SIGNS = {"typical": 1, "atypical": -1}
SUMMARY_COLUMNS = [
    *("study", "conclusion", "contrast", "specifications", "holding", "share", "holds_in_own"),
    *("reversed_by", "simulated"),
]


@dataclass(frozen=True, eq=False)
class Effect:
    """One unpacked condition minus packed, as `weights` on the observed cells."""

    condition: str
    packed: str
    weights: Floats
    cells: Cells

    @property
    def observed(self) -> float:
        return float(self.weights @ self.cells.means)

    def predicted(self, fit: Fit) -> float:
        return float(self.weights @ fit.predictions["prediction"].to_numpy())

    def sign(self, own_fit: Fit) -> int:
        """The theory's direction, or for other conditions, that of the study's own model."""
        return _PREDICTED_SIGNS.get(self.condition) or (1 if self.predicted(own_fit) > 0 else -1)


def unpacking_effects(cells: Cells) -> Iterator[Effect]:
    """Each unpacked condition's effect, averaged over the items that have both cells."""
    unpacked, packed = cells.effects()
    conditions = cells.table["condition"].to_numpy()
    for condition in cells.study.condition_names:
        if n_items := (ours := conditions[unpacked] == condition).sum():
            weights = np.zeros(len(conditions))
            weights[unpacked[ours]], weights[packed[ours]] = 1 / n_items, -1 / n_items
            yield Effect(condition, conditions[packed[0]], weights, cells)


def effect_row(effect: Effect, sign: int, study: Study, fit: Fit) -> dict[str, Any]:
    """The effect that the fitted model predicts, with its interval over the fit's resamples."""
    estimate, low, high = effect.predicted(fit), np.nan, np.nan
    if len(fit.draws):
        hidden, samples = fit.draws.T
        resampled = prediction_grid(study)[effect.cells.places[:, None], hidden - 1, samples - 1]
        low, high = np.quantile(effect.weights @ resampled, [0.025, 0.975])
    return {
        "conclusion": EFFECTS[sign],
        "contrast": f"{effect.condition} - {effect.packed}",
        "observed": effect.observed,
        "estimate": estimate,
        "low": low,
        "high": high,
        "holds": sign * estimate >= LEAST_EFFECT,
    }


def pressure_row(pressed: str, calm: str, samples: Difference) -> dict[str, Any]:
    """N is weakly identified, so only an interval wholly below zero counts as fewer."""
    return {
        "conclusion": FEWER_SAMPLES,
        "contrast": f"{pressed} - {calm}",
        "estimate": samples.estimate,
        "low": samples.low,
        "high": samples.high,
        "holds": samples.high is not None and samples.high < 0,
    }


def is_under_more_pressure(study: Study, other: Study) -> bool:
    """Whether `study` has a shorter deadline or more digits to hold, and is easier in neither."""
    ours, theirs = (
        np.array([-(s.trial.deadline_ms or np.inf), s.digit_load.length if s.digit_load else 0])
        for s in (study, other)
    )
    return bool((ours >= theirs).all() and (ours > theirs).any())


def by_conclusion(table: pd.DataFrame) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """The rows of robustness.csv for each study's each conclusion."""
    keys = ["study", "conclusion", "contrast"]
    for names, rows in table.groupby(keys, sort=False):
        yield dict(zip(keys, names, strict=True)), rows


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """For each conclusion, how often it holds and which single choices reverse the study's own."""
    rows = [
        keys
        | {
            "specifications": len(rows),
            "holding": rows["holds"].sum(),
            "share": rows["holds"].mean(),
            "holds_in_own": _own(rows)["holds"],
            "reversed_by": "; ".join(a.name for a in alternatives(rows) if a.reverses),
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


def alternatives(rows: pd.DataFrame) -> Iterator[Alternative]:
    """Each alternative that one conclusion's `rows` tried."""
    own = _own(rows)
    n_changes = sum(rows[choice] != own[choice] for choice in CHOICES)
    for choice in CHOICES:
        for level, group in rows[rows[choice] != own[choice]].groupby(choice, sort=False):
            alone = rows["holds"][(rows[choice] == level) & (n_changes == 1)]
            reverses = bool((alone != own["holds"]).any())
            yield Alternative(f"{choice} = {level}", group["holds"].sum(), len(group), reverses)


def _own(rows: pd.DataFrame) -> Mapping[str, Any]:
    own: Mapping[str, Any] = rows[rows["own"]].to_dict("records")[0]
    return own
