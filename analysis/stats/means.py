"""Mean judgments by condition and by item, with the model's predictions beside them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.stats.ttests import participant_means, t_inference


def with_predictions(answers: pd.DataFrame, predictions: pd.DataFrame | None) -> pd.DataFrame:
    """The answers with a `prediction` for each, which is missing where there is no model."""
    if predictions is None:
        return answers.assign(prediction=np.nan)
    by_cell = predictions.set_index(["item", "condition"])["prediction"]
    cells = pd.MultiIndex.from_frame(answers[["item", "condition"]])
    return answers.assign(prediction=by_cell.reindex(cells).to_numpy())


def condition_means(answers: pd.DataFrame, **where: str) -> pd.DataFrame:
    """For each condition, the mean of the participants' means and its 95% interval.

    Predictions are averaged over the same trials in the same way. `points` holds the
    participants' means.
    """
    conditions = answers["condition"].cat.categories
    return pd.DataFrame([_summary(answers, {**where, "condition": c}) for c in conditions])


def _summary(answers: pd.DataFrame, where: Mapping[str, str]) -> dict[str, Any]:
    points = pd.Series(participant_means(answers, where)).dropna()
    n, mean, sd = len(points), points.mean(), points.std()
    with np.errstate(all="ignore"):
        interval = t_inference(mean, sd / np.sqrt(n), n - 1)
    return {
        **where,
        "participants": n,
        "mean": mean,
        "sd": sd,
        "ci_low": interval["ci_low"],
        "ci_high": interval["ci_high"],
        "prediction": pd.Series(participant_means(answers, where, "prediction")).mean(),
        "points": points.to_numpy(),
    }


def item_means(answers: pd.DataFrame) -> pd.DataFrame:
    """For each item and condition that has answers: their count, mean and standard error."""
    cells = answers.groupby(["item", "condition"], observed=True)
    return cells.agg(
        trials=("judgment", "size"),
        mean=("judgment", "mean"),
        se=("judgment", "sem"),
        prediction=("prediction", "mean"),
    ).reset_index()
