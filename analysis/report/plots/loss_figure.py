"""The error of every point on a fit's grid, which shows how well its parameters are pinned down."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hunchlab.analysis.overlay import Fit
from hunchlab.analysis.report.plots.style import COLORS, INK, new_figure, styled
from hunchlab.model.arrays import Floats

# The colours span this many of the least effect above the best fit; anything worse is the palest.
SPAN = 12
N_COLUMNS = 150
SMALLEST_SHOWN = 10


@styled
def draw_loss(fit: Fit) -> Figure:
    """The error over the last two parameters, at the best of any others, and the best point.

    The bar is the interval of the last parameter.
    """
    figure, (axes,) = new_figure(height=2.6, width=4.8)
    error, worst = fit.unit.label("RMSE"), fit.rmse + SPAN * fit.unit.least
    *others, name = fit.axes
    loss = np.atleast_2d(fit.loss.min(axis=tuple(range(fit.loss.ndim - 2))))
    x, (low, high) = np.array(fit.axes[name]), fit.interval(name)
    shown = np.arange(len(x))
    if fit.model.parameters[name].counts and x[0] > 0 and len(x) > 2 * SMALLEST_SHOWN:
        # Evenly spaced on a logarithmic axis, so that a large grid makes no larger a file.
        least = max(min(SMALLEST_SHOWN, low or np.inf, fit.values[name]), x[0])
        shown = np.unique(x.searchsorted(np.geomspace(least, x[-1], N_COLUMNS).round()))
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_locator(NullLocator())
    if others:
        best, counts = fit.values[others[-1]], fit.model.parameters[others[-1]].counts
        colors: dict[str, Any] = {"cmap": "Blues_r", "vmin": fit.rmse, "vmax": worst}
        y = np.array(fit.axes[others[-1]])
        mesh = axes.pcolormesh(
            _edges(x[shown]), _edges(y), loss[:, shown], rasterized=True, **colors
        )
        figure.colorbar(mesh, ax=axes, label=error, extend="max")
        axes.yaxis.set_major_locator(MaxNLocator(integer=bool(counts)))
    else:
        best = fit.rmse
        axes.plot(x[shown], loss[0, shown], color=COLORS[0])
    if low is not None and high is not None:
        axes.plot([low, high], [best] * 2, "|-", color=COLORS[4])
    axes.plot(fit.values[name], best, "o", color=COLORS[4], markeredgecolor=INK, clip_on=False)
    ylabel = fit.label(others[-1]).capitalize() if others else error
    axes.set(xlabel=fit.label(name).capitalize(), ylabel=ylabel)
    return figure


def _edges(values: Floats) -> Floats:
    """Halfway between neighbours, and half of the smallest step beyond each end."""
    half = np.diff(values).min() / 2 if len(values) > 1 else 0.5
    return np.hstack([values[0] - half, (values[1:] + values[:-1]) / 2, values[-1] + half])
