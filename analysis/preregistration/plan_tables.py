"""What a dataset's frozen plan adds to the results of `analyze`."""

from collections.abc import Iterator
from dataclasses import asdict, fields

import pandas as pd

from hunchlab.analysis.data.adherence import Deviation
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.study_model import cell_keys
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
    keys, answers = cell_keys(plan.contents.study), dataset.judgments
    # Where an item has several cells in one condition, they are weighted as its answers are.
    counts = answers.reindex(columns=keys).astype(object).fillna("").value_counts()
    by_item = plan.contents.predictions
    frozen = [by_item.get(item, {}).get("/".join(map(str, rest))) for item, *rest in counts.index]
    shares = counts / counts.groupby(level=[0, 1]).transform("sum")
    means = (shares * pd.Series(frozen, counts.index, float)).groupby(level=[0, 1]).sum(min_count=1)
    cells = items.rename(columns={"mean": "judgment", "prediction": "fitted"})
    cells = cells.join(means.rename("frozen"), on=["item", "condition"])
    return cells.dropna(subset="frozen")[columns]
