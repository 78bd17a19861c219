"""The part of the main report that holds each study to its frozen plan."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.data.adherence import NOTHING, Adherence, Deviation
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.preregistration.plan_tables import frozen_beside_fitted
from hunchlab.analysis.preregistration.stopping import count_finished
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Table
from hunchlab.analysis.report.plots.robustness_figures import plot_frozen
from hunchlab.analysis.report.sections.statements import fit_clause
from hunchlab.analysis.study_model import describe_model
from hunchlab.experiments.preregistration import FrozenPlan
from hunchlab.experiments.wording import format_count

_LONGEST_SHOWN = 90
_LEAD_IN = 25


def labelled(blocks: Iterable[Block], status: str) -> Iterator[Block]:
    """The blocks of one result, with its status on the heading or caption that opens them."""
    for place, block in enumerate(blocks):
        if status and place == 0 and isinstance(block, Heading):
            yield Heading(f"{block.text} ({status})")
        elif status and place == 0 and isinstance(block, Table):
            yield replace(block, caption=f"{block.caption} ({status.capitalize()}.)")
        else:
            yield block


def plan_blocks(found: Findings, illustrate: Illustrate) -> Iterator[Block]:
    if (adherence := found.dataset.adherence) is None:
        return
    yield Heading(found.dataset.name)
    if adherence.plan:
        yield from _description(found, adherence.plan, adherence.timing)
    else:
        yield Note(f"The frozen plan’s file was not found. {adherence.timing}")
    yield from _deviations(found, adherence)
    cells = frozen_beside_fitted(found.dataset, found.items)
    if len(cells) and adherence.plan:
        values = describe_model(adherence.plan.contents.study)
        fitted = f" The fit chose {fit_clause(found.fit)}." if found.fit else ""
        yield f"The predictions were frozen at {values}.{fitted}"
        yield from _predictions(cells, illustrate)


def _description(found: Findings, plan: FrozenPlan, timing: str) -> Iterator[Block]:
    yield Markup(
        "The plan was frozen on {} UTC, with SHA-256 <code>{}</code>. Check that against the "
        "preregistration. {}"
    ).format(f"{plan.contents.frozen_at:%Y-%m-%d at %H:%M}", plan.hash, timing)
    study, finished = plan.contents.study, count_finished(found.dataset)
    if rule := study.analysis.stopping:  # A departure from it is among the deviations.
        until = f", or on {rule.until}" if rule.until else ""
        yield f"It planned to stop with {rule.participants:,} {rule.count}{until}."
        return
    target = study.recruitment.participants
    sample = f"It planned for {format_count(target, 'participant')}, and {finished:,} finished."
    yield sample if finished == target else Note(f"{sample} Say why the sample is not as planned.")


def _deviations(found: Findings, adherence: Adherence) -> Iterator[Block]:
    if not adherence.deviations:
        yield "Nothing deviates from it: the design and the analysis are as frozen."
        return
    rows = [
        (each.setting, *excerpts(each), "–" if each.exploratory == NOTHING else each.exploratory)
        for each in adherence.deviations
    ]
    yield Table(
        pd.DataFrame(rows, columns=["Setting", "Frozen", "Used", "Makes exploratory"]),
        "Every deviation from the plan.",
        note="deviations.csv has each value whole.",
    )
    dataset = found.dataset
    results: dict[str, str] = {test: labels.of_test(dataset, test) for test in dataset.plan.tests}
    for family in found.hypotheses.table["analysis"].unique():
        results[family] = labels.of_hypotheses(dataset, family)
    results |= {"the model’s fit": labels.of_fit(dataset)} if found.fit else {}
    for status in (labels.PLANNED, labels.EXPLORATORY):
        if names := [name for name, label in results.items() if label == status]:
            yield f"{status.capitalize()}: {apa.series(names)}."


def excerpts(deviation: Deviation) -> list[str]:
    """Both values, cut if long to the place where they part."""
    values = [deviation.frozen, deviation.used]
    if max(map(len, values)) <= _LONGEST_SHOWN:
        return values
    same = next((i for i, (a, b) in enumerate(zip(*values, strict=False)) if a != b), None)
    start = max((min(map(len, values)) if same is None else same) - _LEAD_IN, 0)
    end = start + _LONGEST_SHOWN
    return ["…" * (start > 0) + value[start:end] + "…" * (len(value) > end) for value in values]


def _predictions(cells: pd.DataFrame, illustrate: Illustrate) -> Iterator[Block]:
    names = {"judgment": "Observed", "frozen": "Frozen", "fitted": "Fitted"}
    values = cells[list(names)].rename(columns=names).dropna(axis=1, how="all")
    shown = values.groupby(cells["condition"], observed=True).mean()
    shown.index = shown.index.astype(str)
    errors = values.drop(columns="Observed").sub(values["Observed"], axis=0)
    shown.loc["Root mean squared error"] = np.sqrt((errors**2).mean())
    yield Table(
        shown.reset_index(names="Condition"),
        "The frozen predictions beside the fitted ones, averaged over items.",
        note="The fitted predictions were tuned to these same data, which flatters them. "
        "The error is over the item-by-condition means.",
    )
    yield illustrate(
        plot_frozen(cells), "frozen", "Each item’s mean judgment against both predictions."
    )
