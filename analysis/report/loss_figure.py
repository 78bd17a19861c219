"""The error of every point on a fit's grid, which shows how well k and N are pinned down."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hunchlab.analysis.overlay import Fit
from hunchlab.analysis.report.style import COLORS, INK, new_figure, styled

# The colours span this many scale points above the best fit; anything worse is the palest.
SPAN = 12
N_COLUMNS = 150
SMALLEST_SHOWN = 10


@styled
def draw_loss(fits: Mapping[str, Fit]) -> Figure:
    """One panel for each titled fit, with its best point and the interval of its N."""
    figure, panels = new_figure(len(fits), columns=2, height=2.6)
    for axes, (title, fit) in zip(panels, fits.items(), strict=True):
        # Evenly spaced on the logarithmic axis, so that a large grid makes no larger a file.
        most = fit.loss.shape[1]
        least = min(SMALLEST_SHOWN, fit.samples_low or fit.samples, fit.samples)
        samples = np.unique(np.geomspace(least, most, N_COLUMNS).round().astype(int))
        edges = np.concatenate([[least - 0.5], (samples[1:] + samples[:-1]) / 2, [most + 0.5]])
        if fit.hidden_held:
            _draw_profile(axes, fit, samples)
        else:
            rows = np.append(fit.hiddens, fit.hiddens[-1] + 1) - 0.5
            mesh = axes.pcolormesh(
                edges,
                rows,
                fit.loss[:, samples - 1],
                cmap="Blues_r",
                vmin=fit.rmse,
                vmax=fit.rmse + SPAN,
                rasterized=True,
            )
            figure.colorbar(mesh, ax=axes, label="RMSE (points)", extend="max")
            axes.set_ylabel("Hidden objects")
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
            _mark_best(axes, fit, fit.hidden)
        axes.set(title=title, xlabel="Samples", xscale="log", xlim=(edges[0], edges[-1]))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    return figure


def _draw_profile(axes: Axes, fit: Fit, samples: np.ndarray) -> None:
    axes.plot(samples, fit.loss[0, samples - 1], color=COLORS[0])
    axes.set(ylabel=f"RMSE (points), {fit.hidden} hidden", ylim=(0, None))
    _mark_best(axes, fit, fit.rmse)


def _mark_best(axes: Axes, fit: Fit, height: float) -> None:
    if fit.samples_low is not None and fit.samples_high is not None:
        axes.plot([fit.samples_low, fit.samples_high], [height] * 2, "|-", color=COLORS[4])
    axes.plot(fit.samples, height, "o", color=COLORS[4], markeredgecolor=INK, clip_on=False)
