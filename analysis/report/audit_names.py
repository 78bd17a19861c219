"""What the audit's sentences, tables and figures call things."""

import pandas as pd

from hunchlab.analysis.modeling.candidates import CONDITION_MEANS, GRAND_MEAN
from hunchlab.analysis.modeling.cross_validation import CEILING
from hunchlab.model.registry import loaded_models

SCORES = {"judgments": "judgments", "effects": "condition effects"}
_BASELINES = {
    CONDITION_MEANS: "the condition means",
    GRAND_MEAN: "the grand mean",
    CEILING: "noise ceiling",
}


def candidate_name(model: str) -> str:
    """A value of the comparison's `model` column, as part of a sentence."""
    titles = {name: title for kind in loaded_models() for name, title in kind.titles.items()}
    return (titles | _BASELINES).get(model, model)


def row_name(model: str) -> str:
    """The same at the start of a table's row or on an axis."""
    name = candidate_name(model).removeprefix("the ")
    return name[0].upper() + name[1:]


def conclusion_title(rows: pd.DataFrame) -> str:
    conclusion, contrast = rows[["conclusion", "contrast"]].iloc[0]
    return f"{conclusion.capitalize()} ({contrast.replace(' - ', ' − ')})"
