"""Condition means over the participants' own: in columns, or in rows where those would crowd."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hunchlab.analysis.data.variables import PERCENT, Variables
from hunchlab.analysis.report.plots.style import (
    COLORS,
    GREY,
    INCHES_PER_LETTER,
    INK,
    MARKERS,
    NARROW_INCHES,
    distinct_labels,
    letters,
    new_figure,
    styled,
    wrapped,
)

# More points than this are stored as pixels, so that a file's size does not grow with the study.
_MOST_VECTOR_POINTS = 300
_MOST_UPRIGHT_PANELS = 4
_LABEL_LETTERS = 24
_GOLDEN_RATIO = 1.618034  # Its multiples spread the points evenly, with no random seed.
_MODEL: dict[str, Any] = {
    "marker": "D",
    "linestyle": "",
    "color": INK,
    "markerfacecolor": "white",
    "markeredgewidth": 1.4,
}


@styled
def plot_means(
    panels: Mapping[str, pd.DataFrame],
    variables: Variables,
    beside: Mapping[str, pd.DataFrame] | None = None,
) -> Figure:
    """One titled panel per table, with the model's means. Those `beside` are drawn in grey."""
    figure, axes, in_rows = _layout(panels)
    for panel, (title, means) in zip(axes, panels.items(), strict=True):
        _draw_means(panel, means, in_rows, size=0.7 if in_rows or panels.keys() - {title} else 1)
        panel.set_title(wrapped(title, 22, lines=2), fontsize=9)
    label = variables.outcome_label + " (0 to 100)" * (variables.scale == PERCENT)
    if len(axes) > 1:
        (figure.supylabel, figure.supxlabel)[in_rows](wrapped(label, 40))
    else:
        (axes[0].set_ylabel, axes[0].set_xlabel)[in_rows](wrapped(label, 32))
    if variables.scale == PERCENT:
        axis = "x" if in_rows else "y"
        axes[0].set(**{f"{axis}lim": (-3, 103), f"{axis}ticks": range(0, 101, 25)})
    keys: dict[str, Any] = {
        "Participant": Line2D([], [], marker="o", linestyle="", color=GREY, alpha=0.45, ms=3.5),
        "Mean and 95% CI": Line2D([], [], marker="o", color=INK, markersize=6),
    }
    if any(means["prediction"].notna().any() for means in panels.values()):
        keys["Fitted model"] = Line2D([], [], **_MODEL)
    for index, (name, means) in enumerate((beside or {}).items()):
        places = np.arange(len(means)) + 0.31 + 0.14 * index / len(beside or ())
        marker = MARKERS[1 + index % (len(MARKERS) - 1)]
        (line,) = _plotter(axes[0], in_rows)(places, means["mean"], marker, color=GREY, ms=5)
        keys[wrapped(f"Mean in {name}", 26, lines=2)] = line
    place = "upper" if in_rows else "lower"  # A label for all panels would lie under the legend.
    columns = 3 if len(keys) <= 3 else 2
    where: Any = f"outside {place} left"  # Matplotlib's types omit the places outside.
    figure.legend(keys.values(), keys, loc=where, ncols=columns, columnspacing=1)
    return figure


def _layout(panels: Mapping[str, pd.DataFrame]) -> tuple[Figure, list[Axes], bool]:
    """The figure, its panels, and whether each condition has a row."""
    count, columns = max(map(len, panels.values())), min(len(panels), 2)
    names = [name for means in panels.values() for name in means["condition"]]
    longest = max(map(letters, names))
    width = min(NARROW_INCHES, 2.4 + 0.9 * count * columns)
    room = (width - 0.8) / columns / count
    if (
        longest <= min(room / INCHES_PER_LETTER, _LABEL_LETTERS)
        and count <= 7
        and len(panels) <= _MOST_UPRIGHT_PANELS
    ):
        height = 3.1 if len(panels) <= 2 else 2.5
        return *new_figure(len(panels), columns=2, height=height, width=width, sharey=True), False
    columns = 2 if longest <= 12 else 1
    lines = max(label.count("\n") + 1 for label in distinct_labels(names, _LABEL_LETTERS))
    rows = -(-len(panels) // columns)
    height = 0.3 + 0.9 / rows + count * (0.12 + 0.15 * lines)
    figure, axes = new_figure(
        len(panels), columns=columns, height=height, width=NARROW_INCHES, sharex=True
    )
    return figure, axes, True


def _plotter(panel: Axes, in_rows: bool) -> Callable[..., list[Line2D]]:
    """`plot`, taking places along the conditions and then values."""

    def plot(places: Any, values: Any, *form: str, **style: Any) -> list[Line2D]:
        return panel.plot(*((values, places) if in_rows else (places, values)), *form, **style)

    return plot


def _draw_means(panel: Axes, means: pd.DataFrame, in_rows: bool, *, size: float) -> None:
    plot = _plotter(panel, in_rows)
    for place, row in enumerate(means.itertuples()):
        n, color = len(row.points), COLORS[row.Index if len(means) <= len(COLORS) else 0]
        plot(
            place - 0.25 + 0.22 * (np.arange(1, n + 1) * _GOLDEN_RATIO % 1 - 0.5),
            row.points,
            "o",
            color=color,
            alpha=float(np.clip(4 / np.sqrt(max(n, 1)), 0.06, 0.4)),
            markersize=3.5 * size,
            markeredgewidth=0,
            rasterized=n > _MOST_VECTOR_POINTS,
        )
        ends = "|-" if in_rows else "_-"
        plot([place, place], [row.ci_low, row.ci_high], ends, color=color, markersize=7 * size)
        plot(place, row.mean, "o", color=color, markersize=6 * size)
    plot(np.arange(len(means)) + 0.18 / size, means["prediction"], markersize=6 * size, **_MODEL)
    names = distinct_labels(means["condition"], _LABEL_LETTERS)
    labels = [
        name + "\n(no data)" * (not n) for name, n in zip(names, means["participants"], strict=True)
    ]
    (panel.yaxis if in_rows else panel.xaxis).set_ticks(range(len(means)), labels)
    if in_rows:
        panel.set_ylim(len(means) - 0.45, -0.55)
    else:
        panel.set_xlim(-0.55, len(means) - 0.45)
    panel.tick_params(axis="y" if in_rows else "x", length=0)
    panel.grid(axis="x" if in_rows else "y")
