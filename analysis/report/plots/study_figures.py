"""The figures of the analysis report."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hunchlab.analysis.data.variables import DEFAULT_VARIABLES, PERCENT, Variables
from hunchlab.analysis.report.plots.style import (
    COLORS,
    GREY,
    INK,
    MARKERS,
    PAGE_WIDTH_INCHES,
    RULE,
    new_figure,
    styled,
)

# More points than this are stored as pixels, so that a file's size does not grow with the study.
_MOST_VECTOR_POINTS = 300
_INCHES_PER_LETTER_AND_POINT = 0.0085
_GOLDEN_RATIO = 1.618034  # Its multiples spread the points evenly, with no random seed.
_MOST_LEGEND_ENTRIES = 12
_DASHES = ("-", "--", "-.", ":")
_MODEL: dict[str, Any] = {
    "marker": "D",
    "linestyle": "",
    "color": INK,
    "markerfacecolor": "white",
    "markeredgewidth": 1.4,
}


def _color(index: int) -> str:
    return COLORS[index % len(COLORS)]


@styled
def plot_means(
    panels: Mapping[str, pd.DataFrame],
    variables: Variables,
    beside: Mapping[str, pd.DataFrame] | None = None,
) -> Figure:
    """Condition means over the participants' own, with the model's. One titled panel per table.

    `beside` holds other studies' means, which are drawn in grey.
    """
    n_conditions = max(map(len, panels.values()))
    width = min(PAGE_WIDTH_INCHES, 2.6 + 0.95 * n_conditions * len(panels))
    columns = min(len(panels), max(1, 12 // n_conditions))
    figure, axes = new_figure(len(panels), columns=columns, height=3.1, width=width, sharey=True)
    for panel, (title, means) in zip(axes, panels.items(), strict=True):
        _draw_means(panel, means, inches=(width - 0.7) / columns / len(means))
        panel.set_title(title)
    axes[0].set_ylabel(variables.outcome_label)
    if variables.scale == PERCENT:
        axes[0].set(ylim=(-3, 103), yticks=range(0, 101, 25))
        if variables.outcome == DEFAULT_VARIABLES.outcome:
            axes[0].set_ylabel("Judged probability (%)")
    handles: list[Any] = [
        Line2D([], [], marker="o", linestyle="", color=GREY, alpha=0.45, markersize=3.5),
        axes[0].errorbar([np.nan], [np.nan], [1], fmt="o", color=INK, markersize=6, capsize=2.5),
    ]
    labels = ["Participant", "Mean and 95% CI"]
    if any(means["prediction"].notna().any() for means in panels.values()):
        handles.append(Line2D([], [], **_MODEL))
        labels.append("Fitted model")
    for index, (name, means) in enumerate((beside or {}).items()):
        x = np.arange(n_conditions) + 0.31 + 0.08 * index
        marker = MARKERS[1 + index % (len(MARKERS) - 1)]
        handles += axes[0].plot(x, means["mean"], marker, color=GREY, markersize=5)
        labels.append(f"Mean in {name}")
    figure.legend(handles, labels, loc="outside lower center", ncols=4, columnspacing=1.2)
    return figure


def _draw_means(panel: Axes, means: pd.DataFrame, *, inches: float) -> None:
    """Draw one table of means, with `inches` of width for each condition."""
    size = 1 if inches > 0.8 else 0.7
    for x, row in enumerate(means.itertuples()):
        n, color = len(row.points), _color(row.Index)
        if not n:
            middle = {"ha": "center", "va": "center", "transform": panel.get_xaxis_transform()}
            panel.text(x, 0.5, "no answers", middle, color=GREY, rotation=90)
            continue
        panel.plot(
            x - 0.22 + 0.22 * (np.arange(1, n + 1) * _GOLDEN_RATIO % 1 - 0.5),
            row.points,
            "o",
            color=color,
            alpha=float(np.clip(4 / np.sqrt(n), 0.06, 0.5)),
            markersize=3.5 * size,
            markeredgewidth=0,
            rasterized=n > _MOST_VECTOR_POINTS,
        )
        panel.plot([x, x], [row.ci_low, row.ci_high], "_-", color=color, markersize=7 * size)
        panel.plot(x, row.mean, "o", color=color, markersize=6 * size)
    beside = np.arange(len(means)) + 0.16 / size
    panel.plot(beside, means["prediction"], markersize=6 * size, **_MODEL)
    labels = [
        textwrap.fill(label, 14, max_lines=3, placeholder="…") for label in means["condition"]
    ]
    longest = max(len(line) for label in labels for line in label.splitlines())
    points = min(9, inches / longest / _INCHES_PER_LETTER_AND_POINT)
    rotation = 90 if points < 7 else 0
    panel.set_xticks(range(len(means)), labels, fontsize=max(points, 7), rotation=rotation)
    panel.set_xlim(-0.55, len(means) - 0.45)
    panel.tick_params(axis="x", length=0)
    panel.grid(axis="y")


@styled
def plot_items(items: pd.DataFrame, variables: Variables) -> Figure:
    """Each item's mean judgment in each condition, against the model's prediction."""
    figure, (panel,) = new_figure(height=3.5, width=4.7)
    panel.axline((items["mean"].mean(),) * 2, slope=1, color=RULE, linewidth=1, zorder=0)
    for index, (condition, cells) in enumerate(items.groupby("condition", observed=False)):
        x, y, color = cells["prediction"], cells["mean"], _color(index)
        panel.vlines(x, y - cells["se"], y + cells["se"], color=color, linewidth=0.8, alpha=0.6)
        panel.plot(
            x, y, MARKERS[index % len(MARKERS)], color=color, markersize=4.5, label=condition
        )
    ends = *panel.get_xlim(), *panel.get_ylim()
    limits = (-3, 103) if variables.scale == PERCENT else (min(ends), max(ends))
    if variables.scale == PERCENT:
        panel.set(xticks=range(0, 101, 25), yticks=range(0, 101, 25))
    panel.set(xlim=limits, ylim=limits)
    panel.set(xlabel="Predicted by the model", ylabel=f"Mean {variables.outcome_label}")
    _legend_beside(panel)
    return figure


@styled
def plot_response_times(
    trials: pd.DataFrame, variables: Variables, deadline_ms: int | None
) -> Figure:
    """For each condition, the share of trials that had been answered by each moment."""
    figure, (panel,) = new_figure(height=2.6, width=5.5)
    seconds = trials["rt_ms"].astype(float).where(trials[variables.outcome].notna()) / 1000
    end = deadline_ms / 1000 if deadline_ms else max(seconds.quantile(0.99), 0.001)
    moments = np.linspace(0, end, 300)
    counted = trials["timed_out"] | seconds.notna()
    by_condition = seconds[counted].groupby(trials[variables.factor], observed=False)
    for index, (condition, times) in enumerate(by_condition):
        if len(times):
            answered = np.searchsorted(np.sort(times), moments, side="right") / len(times)
            dashes = _DASHES[index % len(_DASHES)]
            panel.plot(moments, 100 * answered, dashes, color=_color(index), label=condition)
    if deadline_ms:
        panel.axvline(end, color=GREY, linewidth=0.8)
        panel.text(end, 4, "deadline ", ha="right", color=GREY)
    panel.set(xlim=(0, 1.01 * end), ylim=(0, 103), yticks=range(0, 101, 25))
    panel.set(xlabel="Time since the question appeared (s)", ylabel="Trials answered (%)")
    panel.grid(axis="y")
    _legend_beside(panel)
    return figure


def _legend_beside(panel: Axes) -> None:
    # Given by hand, since Matplotlib would leave out a label that starts with an underscore.
    lines = [line for line in panel.lines if not str(line.get_label()).startswith("_child")][
        :_MOST_LEGEND_ENTRIES
    ]
    labels = [textwrap.fill(str(line.get_label()), 16, max_lines=2) for line in lines]
    if isinstance(figure := panel.figure, Figure):
        figure.set_figheight(max(figure.get_figheight(), 1 + 0.33 * len(lines)))
    panel.legend(lines, labels, loc="center left", bbox_to_anchor=(1.01, 0.5))
