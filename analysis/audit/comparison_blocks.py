"""The fair comparison as it appears in a report: in brief, or in full."""

from collections.abc import Iterator

import pandas as pd

from hunchlab.analysis.audit.comparison import CEILING, FairComparison
from hunchlab.analysis.audit.figures import plot_errors
from hunchlab.analysis.audit.rivals import GRAND_MEAN
from hunchlab.analysis.audit.verdicts import NAMES, SCORES, named, verdict
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Table

_READING = (
    "An unpacking effect is an item’s unpacked mean minus its packed mean: the part that exact "
    "Bayes and the grand mean set to zero. The noise ceiling is the error expected of a model "
    "that knew every true mean."
)


def brief_comparison(fair: FairComparison) -> Iterator[Block]:
    yield Heading("Does the model predict new data?")
    yield _verdict(fair)
    if fair.table.empty:
        return
    shown = {"Predictor": [_row_name(name) for name in fair.table["model"].unique()]}
    for (held_out, score), rows in fair.table.groupby(["held_out", "score"], sort=False):
        shown[f"{SCORES[score].capitalize()}, new {held_out}"] = list(rows["rmse"])
    yield Table(
        pd.DataFrame(shown),
        "Root mean squared error on held-out item-by-condition means, in points.",
        note=f"{_READING} “hunchlab robustness” adds intervals and importance sampling, and refits "
        "across the model’s open choices.",
    )


def full_comparison(fair: FairComparison, illustrate: Illustrate) -> Iterator[Block]:
    yield Heading("Fair comparison")
    yield _verdict(fair)
    if fair.table.empty:
        return
    yield illustrate(
        plot_errors(fair.table),
        "held-out",
        f"Error on item-by-condition means that no fit saw. Shorter is better. {_READING}",
    )
    shown = {"Predictor": [_row_name(name) for name in fair.table["model"].unique()]}
    for (held_out, score), rows in fair.table.groupby(["held_out", "score"], sort=False):
        shown[f"{SCORES[score].capitalize()}, new {held_out}"] = list(map(_r2, rows.itertuples()))
    yield Table(
        pd.DataFrame(shown),
        "Held-out R²: the share of the grand mean’s squared error that a predictor removes.",
        dict.fromkeys(list(shown)[1:], str),
        "Brackets hold 95% bootstrap intervals. Below zero, the grand mean predicts better.",
    )


def transfer_table(table: pd.DataFrame, score: str) -> Table:
    """One row for each ordered pair of studies, from the comparison's `held_out = study` rows."""
    shown = []
    for (source, target), rows in table[table["score"] == score].groupby(
        ["fitted_on", "study"], sort=False
    ):
        own = rows.iloc[0]
        outcomes = [f"loses to {named(own['loses_to'])}"] if own["loses_to"] else []
        outcomes += [f"narrowly loses to {named(own['trails'])}"] if own["trails"] else []
        shown.append(
            {"Fitted on": source, "Predicts": target}
            | dict(zip(map(_row_name, rows["model"]), rows["rmse"], strict=True))
            | {"The study’s model": "; ".join(outcomes) or "is unbeaten"}
        )
    frame = pd.DataFrame(shown)
    caption = f"Root mean squared error on another study’s {SCORES[score]}, in points."
    return Table(frame, caption, dict.fromkeys(frame.select_dtypes("number"), _one_decimal))


def _verdict(fair: FairComparison) -> Block:
    is_endorsed = len(fair.table) and fair.table["model"].iloc[0] in fair.endorsed
    return verdict(fair) if is_endorsed else Note(verdict(fair))


def _row_name(model: str) -> str:
    name = NAMES[model].removeprefix("the ")
    return name[0].upper() + name[1:]


def _r2(row: pd.Series) -> str:
    if row.model in (GRAND_MEAN, CEILING) or pd.isna(row.r2):
        return apa.number(row.r2)
    return f"{apa.number(row.r2)} {apa.interval(row.r2_low, row.r2_high)}"


def _one_decimal(value: float) -> str:
    return apa.number(value, 1)
