"""The error of every point on a fit's grid, which shows how well k and N are pinned down."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hunchlab.analysis.overlay import Fit
from hunchlab.analysis.report.plots.style import COLORS, INK, new_figure, styled

# The colours span this many scale points above the best fit; anything worse is the palest.
SPAN = 12
N_COLUMNS = 150
SMALLEST_SHOWN = 10


@styled
def draw_loss(fit: Fit) -> Figure:
    """The surface, with the best point and the interval of its N."""
    figure, (axes,) = new_figure(height=2.6, width=4.8)
    # Evenly spaced on the logarithmic axis, so that a large grid makes no larger a file.
    most = fit.loss.shape[1]
    least = min(SMALLEST_SHOWN, fit.samples_low or fit.samples, fit.samples)
    samples = np.unique(np.geomspace(least, most, N_COLUMNS).round().astype(int))
    edges = np.concatenate([[least - 0.5], (samples[1:] + samples[:-1]) / 2, [most + 0.5]])
    mesh = axes.pcolormesh(
        edges,
        np.append(fit.hiddens, fit.hiddens[-1] + 1) - 0.5,
        fit.loss[:, samples - 1],
        cmap="Blues_r",
        vmin=fit.rmse,
        vmax=fit.rmse + SPAN,
        rasterized=True,
    )
    figure.colorbar(mesh, ax=axes, label="RMSE (points)", extend="max")
    if fit.samples_low is not None and fit.samples_high is not None:
        axes.plot([fit.samples_low, fit.samples_high], [fit.hidden] * 2, "|-", color=COLORS[4])
    axes.plot(fit.samples, fit.hidden, "o", color=COLORS[4], markeredgecolor=INK, clip_on=False)
    axes.set(xlabel="Samples", ylabel="Hidden objects", xscale="log", xlim=(edges[0], edges[-1]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
