"""The interaction plot: a model's marginal means, with a line for each level of a second factor."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.report.plots.style import (
    COLORS,
    INCHES_PER_LETTER,
    MARKERS,
    PAGE_WIDTH_INCHES,
    distinct_labels,
    letters,
    new_figure,
    styled,
    wrapped,
)
from hunchlab.analysis.stats.marginal import Margins

MOST_PANELS = 6
# With less room than this for each label, they are turned upright.
_FEWEST_LETTERS = 10
_DASHES = ("-", "--", "-.", ":")


def drawn_factors(margins: Margins) -> list[str]:
    """The factors for the axis, the lines and any panels. Empty if no two interact."""
    crossed = [factor for factor in margins.levels if margins.partners(factor)]
    if not crossed:
        return []
    first, (second, *rest) = crossed[0], margins.partners(crossed[0])
    if len(margins.levels[second]) > max(len(COLORS), len(margins.levels[first])):
        first, second = second, first
    return [first, second, *[name for name in rest if len(margins.levels[name]) <= MOST_PANELS][:1]]


@styled
def plot_interaction(margins: Margins, factors: Sequence[str], variables: Variables) -> Figure:
    """`factors` are as `drawn_factors` gives them."""
    across, lines, *split = factors
    panels, levels = margins.cells(split), margins.levels[across]
    width = float(np.clip(2 + 0.75 * len(levels) * len(panels), 4, PAGE_WIDTH_INCHES))
    columns = min(len(panels), 3, max(1, 12 // len(levels)))
    room = int((width - 0.8) / columns / len(levels) / INCHES_PER_LETTER)
    upright = room < min(max(letters(str(level)) for level in levels), _FEWEST_LETTERS)
    labels = distinct_labels(levels, 18, lines=1) if upright else distinct_labels(levels, room)
    names = distinct_labels(margins.levels[lines], 20, lines=2)
    legend = 0.17 * sum(name.count("\n") + 1 for name in names) / 2
    height = 2.9 + legend + (1 if upright else 0.15 * max(label.count("\n") for label in labels))
    figure, axes = new_figure(len(panels), columns=columns, width=width, height=height, sharey=True)
    for panel, held in zip(axes, panels, strict=True):
        for index, line in enumerate(margins.cells([lines])):
            means = margins.test([(held | line | cell, 1)] for cell in margins.cells([across]))
            _draw_line(panel, means, index, len(margins.levels[lines]))
        panel.set_xticks(range(len(labels)), labels, rotation=90 * upright)
        panel.set(xlim=(-0.5, len(labels) - 0.5), xlabel=variables.spelled(across))
        panel.set_title(
            ", ".join(f"{variables.spelled(f)} = {wrapped(v, 14)}" for f, v in held.items())
        )
        panel.grid(axis="y")
    axes[0].set_ylabel(variables.outcome_label)
    title = variables.spelled(lines)
    figure.legend(axes[0].lines, names, title=title, loc="outside lower center", ncols=2)
    return figure


def _draw_line(panel: Axes, means: pd.DataFrame, index: int, count: int) -> None:
    x = np.arange(len(means)) + (index - (count - 1) / 2) * min(0.08, 0.5 / count)
    color = COLORS[index % len(COLORS)]
    panel.vlines(x, means["ci_low"], means["ci_high"], color=color, linewidth=1)
    marker, dashes = MARKERS[index % len(MARKERS)], _DASHES[index % len(_DASHES)]
    panel.plot(x, means["estimate"], marker=marker, linestyle=dashes, color=color, markersize=5)
