"""The audit's figures: specification curves, held-out errors, and frozen against fitted."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from hunchlab.analysis.modeling.cross_validation import CEILING
from hunchlab.analysis.overlay import Fit
from hunchlab.analysis.report.audit_names import SCORES, conclusion_title, row_name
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

_OUTCOMES: dict[bool, dict[str, Any]] = {
    True: {"color": COLORS[0], "marker": "o", "linestyle": "", "label": "Holds"},
    False: {"color": COLORS[1], "marker": "X", "linestyle": "", "label": "Fails"},
}
_OWN: dict[str, Any] = {"color": "#f7e7a8", "linewidth": 5, "zorder": 0}
_OBSERVED: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 0.9}


@styled
def plot_curves(conclusions: Sequence[pd.DataFrame], fit: Fit) -> Figure:
    """Specification curves (Simonsohn, Simmons and Nelson, 2020), side by side.

    Each sorts one conclusion's specifications by their estimate, over their error and choices.
    """
    every, model = pd.concat(conclusions), fit.model
    varied = [choice for choice in model.choices if every[choice].nunique() > 1]
    levels = [(choice, level) for choice in varied for level in every[choice].unique()]
    heights = [1.7, 0.7, 0.16 * len(levels)]
    size = (PAGE_WIDTH_INCHES, sum(heights) + 1.1)
    # The padding is for the long row labels, which come out a little wider in SVG than measured.
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(w_pad=0.12))
    axes = figure.subplots(3, len(conclusions), sharex="col", squeeze=False, height_ratios=heights)
    for (top, middle, bottom), rows in zip(axes.T, conclusions, strict=True):
        _draw_curve(top, middle, bottom, rows.sort_values("estimate", kind="stable"), levels)
    in_effort = every["observed"].isna().all()
    effect = fit.unit.label("Predicted effect")
    axes[0, 0].set_ylabel(f"Difference in {model.effort}" if in_effort else effect)
    axes[1, 0].set_ylabel("Error")
    labels = [textwrap.shorten(f"{c}: {level}", 44, placeholder="…") for c, level in levels]
    axes[2, 0].set_yticks(range(len(levels)), labels, fontsize=7.5)
    handles = [Line2D([], [], markersize=5, **style) for style in _OUTCOMES.values()]
    handles.append(Line2D([], [], label="The study’s own choices", **_OWN))
    if not in_effort:
        handles.append(Line2D([], [], label="Effect in the data", **_OBSERVED))
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


def _draw_curve(
    top: Axes, middle: Axes, bottom: Axes, rows: pd.DataFrame, levels: list[tuple[str, str]]
) -> None:
    x = np.arange(len(rows))
    size = float(np.clip(170 / len(rows), 1.6, 4.5))
    chosen = np.array([rows[choice] == level for choice, level in levels])
    for holds, style in _OUTCOMES.items():
        ours = (rows["holds"] == holds).to_numpy()
        marks: dict[str, Any] = style | {
            "markersize": size * (1 if holds else 1.2),
            "markeredgewidth": 0,
        }
        ends = rows["low"][ours], rows["high"][ours]
        top.vlines(x[ours], *ends, color=style["color"], linewidth=0.7, alpha=0.6)
        top.plot(x[ours], rows["estimate"][ours], **marks)
        middle.plot(x[ours], rows["rmse"][ours], **marks)
        row, column = np.nonzero(chosen & ours)
        bottom.plot(column, row, **marks)
    for panel in (top, middle, bottom):
        panel.axvline(rows["own"].argmax(), **_OWN | {"linewidth": 1.4 * size})
        panel.tick_params(axis="x", length=0)
    top.axhline(0, color=GREY, linewidth=0.7)
    if rows["observed"].notna().all():
        top.axhline(rows["observed"].iloc[0], **_OBSERVED)
    top.set_title(conclusion_title(rows).replace(" (", "\n(", 1), fontsize=9)
    middle.set_ylim(0, 1.15 * rows["rmse"].max() or 1)
    for place in range(1, len(levels)):
        if levels[place][0] != levels[place - 1][0]:
            bottom.axhline(place - 0.5, color=RULE, linewidth=0.7)
    bottom.set(xticks=[], yticks=[], xlim=(-1, len(rows)), ylim=(len(levels) - 0.4, -0.6))
    bottom.set_xlabel(f"{len(rows)} specifications, sorted")
    bottom.tick_params(axis="y", length=0)


@styled
def plot_errors(table: pd.DataFrame) -> Figure:
    """Each candidate's held-out error as a bar, against the noise ceiling."""
    tests = list(table.groupby(["held_out", "score"], sort=False))
    figure, axes = new_figure(len(tests), columns=2, height=1.55, sharex=True, sharey=True)
    digits = "%.1f" if table["rmse"].max() > 2 else "%.3f"
    for panel, ((held_out, score), rows) in zip(axes, tests, strict=True):
        candidates = rows[rows["model"] != CEILING]
        colors = [COLORS[0], *["#aab3bc"] * (len(candidates) - 1)]
        bars = panel.barh(candidates["model"].map(row_name), candidates["rmse"], 0.66, color=colors)
        panel.bar_label(
            bars, fmt=digits, padding=3, fontsize=8, bbox={"color": "white", "pad": 0.5}
        )
        ceiling = panel.axvline(rows["rmse"][rows["model"] == CEILING].iloc[0], **_OBSERVED)
        panel.set_title(f"{SCORES[score].capitalize()}, held-out {held_out}", fontsize=8.5)
        panel.tick_params(axis="y", length=0)
    axes[0].invert_yaxis()
    axes[0].set_xlim(0, 1.15 * table["rmse"].max() or 1)
    for panel in axes[-2:]:
        panel.set_xlabel("Root mean squared error")
    labels = ["The study’s model", "Noise ceiling"]
    figure.legend([bars[0], ceiling], labels, loc="outside lower center", ncols=2)
    return figure


@styled
def plot_frozen(cells: pd.DataFrame) -> Figure:
    """The cells' means against the frozen predictions, and against the fitted ones if any."""
    titles = {"frozen": "Frozen, with no fitting", "fitted": "Fitted to these data"}
    titles = {name: title for name, title in titles.items() if cells[name].notna().any()}
    figure, axes = new_figure(len(titles), height=3.2, width=1 + 2.6 * len(titles), sharey=True)
    values = cells[["judgment", *titles]].stack()
    margin = (values.max() - values.min()) / 20 or 1
    limits = values.min() - margin, values.max() + margin
    for panel, (name, title) in zip(axes, titles.items(), strict=True):
        panel.axline((limits[0], limits[0]), slope=1, color=RULE, linewidth=1, zorder=0)
        lines, conditions = [], []
        for index, (condition, rows) in enumerate(cells.groupby("condition", observed=True)):
            marker, color = MARKERS[index % len(MARKERS)], COLORS[index % len(COLORS)]
            lines += panel.plot(rows[name], rows["judgment"], marker, color=color, markersize=4.5)
            conditions.append(textwrap.shorten(condition, 24, placeholder="…"))
        panel.set(xlim=limits, ylim=limits, xlabel="Predicted")
        panel.set_title(title)
    axes[0].set_ylabel("Mean judgment")
    figure.legend(lines[:12], conditions[:12], loc="outside lower center", ncols=4)
    return figure
