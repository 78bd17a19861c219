"""Each option's share, rank or amount, with a row for each option and a mark for each level."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hunchlab.analysis.report.plots.style import (
    COLORS,
    MARKERS,
    NARROW_INCHES,
    distinct_labels,
    new_figure,
    styled,
)


@styled
def plot_options(means: pd.DataFrame, label: str, limits: tuple[float, float]) -> Figure:
    """`means` are one question's rows for one factor, or for none."""
    options, levels = means["option"].unique(), means.groupby("level", sort=False)
    height = 1.1 + len(options) * (0.22 + 0.11 * len(levels)) + 0.17 * len(levels)
    figure, (panel,) = new_figure(height=height, width=NARROW_INCHES)
    for index, (_, rows) in enumerate(levels):
        y = np.arange(len(options)) + (index - (len(levels) - 1) / 2) * 0.7 / (len(levels) + 1)
        color = COLORS[index % len(COLORS)]
        low, high = rows["ci_low"].clip(*limits), rows["ci_high"].clip(*limits)
        panel.hlines(y, low, high, color=color, linewidth=1.2)
        panel.plot(rows["mean"], y, MARKERS[index % len(MARKERS)], color=color, markersize=5)
    margin = 0.03 * (limits[1] - limits[0])
    panel.set_yticks(range(len(options)), distinct_labels(options, 22, lines=2))
    panel.set(xlabel=label, xlim=(limits[0] - margin, limits[1] + margin))
    panel.set_ylim(len(options) - 0.5, -0.5)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=limits[1] > 1))
    panel.tick_params(axis="y", length=0)
    panel.grid(axis="x")
    if len(levels) > 1:
        names = distinct_labels(means["level"].unique(), 22, lines=2)
        title = means["factor"].iloc[0]
        figure.legend(panel.lines, names, title=title, loc="outside lower center", ncols=2)
    return figure
