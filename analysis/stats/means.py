"""Means by condition and by item, with the model's predictions beside them."""

from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.stats.ttests import participant_means, t_inference


def with_predictions(
    answers: pd.DataFrame, predictions: pd.DataFrame | None, variables: Variables
) -> pd.DataFrame:
    """The answers with a `prediction` for each, which is missing where there is no model."""
    if predictions is None:
        return answers.assign(prediction=np.nan)
    by_cell = predictions.set_index(["item", "condition"])["prediction"]
    cells = pd.MultiIndex.from_frame(answers[["item", variables.factor]])
    return answers.assign(prediction=by_cell.reindex(cells).to_numpy())


def condition_means(answers: pd.DataFrame, variables: Variables) -> pd.DataFrame:
    """For each condition, the mean of the participants' means and its 95% interval.

    Predictions are averaged over the same trials in the same way. `points` holds the
    participants' means.
    """
    conditions = answers[variables.factor].cat.categories
    return pd.DataFrame([_summary(answers, variables, condition) for condition in conditions])


def _summary(answers: pd.DataFrame, variables: Variables, condition: str) -> dict[str, Any]:
    where = {variables.factor: condition}
    points = pd.Series(participant_means(answers, where, variables.outcome)).dropna()
    n, mean, sd = len(points), points.mean(), points.std()
    with np.errstate(all="ignore"):
        interval = t_inference(mean, sd / np.sqrt(n), n - 1)
    return {
        "condition": condition,
        "participants": n,
        "mean": mean,
        "sd": sd,
        "ci_low": interval["ci_low"],
        "ci_high": interval["ci_high"],
        "prediction": pd.Series(participant_means(answers, where, "prediction")).mean(),
        "points": points.to_numpy(),
    }


def item_means(answers: pd.DataFrame, variables: Variables) -> pd.DataFrame:
    """For each item and condition that has answers: their count, mean and standard error."""
    cells = answers.groupby(["item", variables.factor], observed=True)
    return cells.agg(
        trials=(variables.outcome, "size"),
        mean=(variables.outcome, "mean"),
        se=(variables.outcome, "sem"),
        prediction=("prediction", "mean"),
    ).reset_index(names=["item", "condition"])
