"""What a dataset's frozen plan adds to the results of `analyze`."""

from collections.abc import Iterator
from dataclasses import asdict, fields

import pandas as pd

from hunchlab.analysis.data.adherence import Deviation
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.experiments.wording import format_count


def deviations_table(dataset: Dataset) -> pd.DataFrame:
    deviations = dataset.adherence.deviations if dataset.adherence else []
    return pd.DataFrame(map(asdict, deviations), columns=[each.name for each in fields(Deviation)])


def plan_notes(dataset: Dataset) -> Iterator[str]:
    if dataset.adherence and (deviations := dataset.adherence.deviations):
        settings = list(dict.fromkeys(deviation.setting for deviation in deviations))
        named = ", ".join(settings[:5]) + (" and others" if settings[5:] else "")
        count = format_count(len(deviations), "deviation")
        yield f"{dataset.name} has {count} from its frozen plan: {named}."


def frozen_beside_fitted(dataset: Dataset, items: pd.DataFrame | None) -> pd.DataFrame:
    """The observed cells that have a frozen prediction. `items` is the table of their means."""
    columns = ["item", "condition", "judgment", "frozen", "fitted"]
    if items is None or not (plan := dataset.adherence and dataset.adherence.plan):
        return pd.DataFrame(columns=columns)
    frozen = [
        plan.contents.predictions.get(item, {}).get(condition)
        for item, condition in zip(items["item"], items["condition"], strict=True)
    ]
    cells = items.rename(columns={"mean": "judgment", "prediction": "fitted"})
    cells["frozen"] = pd.Series(frozen, cells.index, float)
    return cells.dropna(subset="frozen")[columns]
