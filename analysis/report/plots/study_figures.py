"""The report's figures of items and of response times."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hunchlab.analysis.data.variables import PERCENT, Variables
from hunchlab.analysis.report.plots.style import (
    COLORS,
    GREY,
    MARKERS,
    NARROW_INCHES,
    RULE,
    distinct_labels,
    new_figure,
    styled,
    wrapped,
)

_DASHES = ("-", "--", "-.", ":")


def tells_apart(n_conditions: int) -> bool:
    """Whether each condition has a colour of its own, and so a place in the legend."""
    return n_conditions <= len(COLORS)


@styled
def plot_items(items: pd.DataFrame, variables: Variables) -> Figure:
    """Each item's mean judgment in each condition, against the model's prediction."""
    figure, (panel,) = new_figure(height=3.5, width=4.7)
    panel.axline((items["mean"].mean(),) * 2, slope=1, color=RULE, linewidth=1, zorder=0)
    by_condition = items.groupby("condition", observed=False)
    apart = tells_apart(len(by_condition))
    for place, (condition, cells) in enumerate(by_condition):
        index = place * apart
        x, y, color = cells["prediction"], cells["mean"], COLORS[index]
        panel.vlines(x, y - cells["se"], y + cells["se"], color=color, linewidth=0.8, alpha=0.6)
        panel.plot(x, y, MARKERS[index], color=color, markersize=4.5, label=condition)
    ends = *panel.get_xlim(), *panel.get_ylim()
    limits = (-3, 103) if variables.scale == PERCENT else (min(ends), max(ends))
    if variables.scale == PERCENT:
        panel.set(xticks=range(0, 101, 25), yticks=range(0, 101, 25))
    panel.set(xlim=limits, ylim=limits)
    panel.set(xlabel="Predicted by the model", ylabel=wrapped(variables.mean_label, 36))
    if apart:
        _legend_beside(panel)
    return figure


@styled
def plot_response_times(
    trials: pd.DataFrame, variables: Variables, deadline_ms: int | None
) -> Figure:
    """For each condition, the share of trials that had been answered by each moment."""
    figure, (panel,) = new_figure(height=2.6, width=NARROW_INCHES)
    seconds = trials["rt_ms"].astype(float).where(trials[variables.outcome].notna()) / 1000
    end = deadline_ms / 1000 if deadline_ms else max(seconds.quantile(0.99), 0.001)
    moments = np.linspace(0, end, 300)
    counted = trials["timed_out"] | seconds.notna()
    by_condition = seconds[counted].groupby(trials[variables.factor], observed=False)
    apart = tells_apart(len(by_condition))
    faint: dict[str, Any] = {} if apart else {"linewidth": 0.8, "alpha": 0.5}
    for place, (condition, times) in enumerate(by_condition):
        index = place * apart
        if len(times):
            answered = np.searchsorted(np.sort(times), moments, side="right") / len(times)
            dashes = _DASHES[index % len(_DASHES)]
            panel.plot(
                moments, 100 * answered, dashes, color=COLORS[index], label=condition, **faint
            )
    if deadline_ms:
        panel.axvline(end, color=GREY, linewidth=0.8)
        panel.text(end, 4, "deadline ", ha="right", color=GREY)
    panel.set(xlim=(0, 1.01 * end), ylim=(0, 103), yticks=range(0, 101, 25))
    panel.set(xlabel="Time since the question appeared (s)", ylabel="Trials answered (%)")
    panel.grid(axis="y")
    if apart:
        _legend_beside(panel)
    return figure


def _legend_beside(panel: Axes) -> None:
    # Given by hand, since Matplotlib would leave out a label that starts with an underscore.
    lines = [line for line in panel.lines if not str(line.get_label()).startswith("_child")]
    labels = distinct_labels((line.get_label() for line in lines), 16, lines=2)
    n_lines = sum(label.count("\n") + 1.4 for label in labels)
    if isinstance(figure := panel.figure, Figure):
        figure.set_figheight(max(figure.get_figheight(), 1 + 0.17 * n_lines))
    panel.legend(lines, labels, loc="center left", bbox_to_anchor=(1.01, 0.5))
