"""Cross-validation as it appears in a report: in brief, or in full."""

from collections.abc import Iterator

import pandas as pd

from hunchlab.analysis.modeling.candidates import GRAND_MEAN
from hunchlab.analysis.modeling.cross_validation import CEILING, CrossValidation
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.audit_names import SCORES, row_name
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Table
from hunchlab.analysis.report.plots.robustness_figures import plot_errors
from hunchlab.analysis.report.sections.robustness import verdict

_READING = (
    "A condition effect is an item’s mean in one condition minus its mean in the reference "
    "condition: the part that the grand mean sets to zero."
)
_CEILING = "The noise ceiling is the error expected of a model that knew every true mean."


def brief_comparison(validation: CrossValidation) -> Iterator[Block]:
    yield Heading("Does the model predict new data?")
    yield _verdict(validation)
    if validation.table.empty:
        return
    yield Table(
        _by_test(validation.table, validation.table["rmse"]),
        "Root mean squared error on held-out item-by-condition means, on the outcome’s scale.",
        note=f"{_READING} {_CEILING} “hunchlab robustness” adds intervals and any sampled "
        "rivals, and refits across the model’s open choices.",
    )


def full_comparison(validation: CrossValidation, illustrate: Illustrate) -> Iterator[Block]:
    yield Heading("Cross-validation")
    yield _verdict(validation)
    if validation.table.empty:
        return
    yield illustrate(
        plot_errors(validation.table),
        "held-out",
        f"Error on item-by-condition means that no fit saw. Shorter is better. {_READING} "
        + _CEILING,
    )
    shown = _by_test(validation.table, validation.table.apply(_r2, axis=1))
    yield Table(
        shown,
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
        outcome = "loses" if own["loses_to"] else "loses narrowly" if own["trails"] else "unbeaten"
        shown.append(
            {"Fitted on": source, "Predicts": target}
            | dict(zip(map(row_name, rows["model"]), rows["rmse"], strict=True))
            | {"The study’s model": outcome}
        )
    frame = pd.DataFrame(shown)
    caption = f"Root mean squared error on another study’s {SCORES[score]}."
    return Table(frame, caption)


def _verdict(validation: CrossValidation) -> Block:
    return verdict(validation) if validation.endorses_own else Note(verdict(validation))


def _by_test(table: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """One value for each row of the comparison, as predictors by held-out tests."""
    shown = {"Predictor": [row_name(name) for name in table["model"].unique()]}
    for (held_out, score), test in values.groupby([table["held_out"], table["score"]], sort=False):
        shown[f"{SCORES[score].capitalize()}, new {held_out}"] = list(test)
    return pd.DataFrame(shown)


def _r2(row: pd.Series) -> str:
    if row.model in (GRAND_MEAN, CEILING) or pd.isna(row.r2):
        return apa.number(row.r2)
    return f"{apa.number(row.r2)} {apa.interval(row.r2_low, row.r2_high)}"
