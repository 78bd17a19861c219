"""The figures of the effects report."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hunchlab.analysis.papers.effects.contrasts import SIGNS, Contrast
from hunchlab.analysis.papers.effects.curves import spread_samples
from hunchlab.analysis.papers.effects.verdicts import FEWEST_SAMPLES, MOST_SAMPLES, THRESHOLD
from hunchlab.analysis.report.plots.style import COLORS, GREY, INK, RULE, new_figure, styled

SAMPLER_NAMES = {
    "importance": "Importance sampling",
    "mcmc_global": "Global MCMC",
    "mcmc_local": "Local MCMC",
    "bayes": "Exact Bayes",
}
SAMPLER_COLORS = dict(zip(SAMPLER_NAMES, [COLORS[2], COLORS[1], COLORS[0], GREY], strict=True))
FIRST_DRAWN = 10
Z_95 = 1.96


@styled
def draw_effect(contrast: Contrast, curves: pd.DataFrame) -> Figure:
    """The two judgments of each sampler, and their difference."""
    figure, (left, right) = new_figure(2, height=3.3)
    for sampler, rows in _thinned(curves).groupby("sampler", sort=False):
        color, samples = SAMPLER_COLORS[sampler], rows["samples"]
        left.plot(samples, rows["treated"], color=color)
        left.plot(samples, rows["control"], "--", color=color)
        right.plot(samples, rows["value"], color=color, label=SAMPLER_NAMES[sampler])
        _band(right, samples, rows["value"], rows["error"], color)
    right.axhline(SIGNS[contrast.effect] * THRESHOLD, color=INK, linestyle=":", linewidth=0.8)
    right.axvspan(FIRST_DRAWN, FEWEST_SAMPLES, color=RULE, alpha=0.5, linewidth=0, zorder=0)
    left.set(title="Judgments", ylabel=textwrap.fill(contrast.judged, 36))
    right.set(title="Difference", ylabel="Solid minus dashed")
    for axes in (left, right):
        _samples_axis(axes)
        axes.set_xlim(FIRST_DRAWN, curves["samples"].max())
    styles = [
        Line2D([], [], color=INK, label=textwrap.shorten(contrast.treated_label, 50)),
        Line2D([], [], color=INK, ls="--", label=textwrap.shorten(contrast.control_label, 50)),
    ]
    handles = [*styles, *right.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


@styled
def draw_crowd(crowd: pd.DataFrame) -> Figure:
    """The error of averaged guesses, with a panel for each sampler."""
    samplers = [name for name in SAMPLER_NAMES if name != "bayes"]
    figure, panels = new_figure(len(samplers), height=2.8)
    for axes, sampler in zip(panels, samplers, strict=True):
        rows, color = crowd[crowd["sampler"] == sampler], SAMPLER_COLORS[sampler]
        for kind, style in (("within", "o-"), ("across", "s--")):
            axes.plot(rows["guesses"], rows[kind], style, color=color, markersize=3.5)
            _band(axes, rows["guesses"], rows[kind], rows[f"{kind}_error"], color)
        axes.set(title=SAMPLER_NAMES[sampler], xlabel="Guesses averaged", ylim=(0, None))
        axes.set_xticks(rows["guesses"])
    panels[0].set_ylabel("Mean squared error")
    handles = [
        Line2D([], [], color=INK, marker="o", markersize=3.5, label="Within one person"),
        Line2D([], [], color=INK, marker="s", markersize=3.5, ls="--", label="Across people"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


@styled
def draw_decay(decay: pd.DataFrame) -> Figure:
    """The size of both unpacking effects in the scene model."""
    figure, (axes,) = new_figure(height=2.8, width=5)
    for effect, style, color in (("superadditivity", "-", 1), ("subadditivity", "--", 0)):
        sizes = SIGNS[effect] * decay[effect]
        axes.plot(decay["samples"], sizes, style, color=COLORS[color], label=effect.capitalize())
    axes.set(ylabel="Size of the effect", ylim=(0, None))
    axes.legend()
    _samples_axis(axes)
    return figure


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Every N that the table of verdicts searches, so that its peaks are on the curve."""
    samples = rows["samples"]
    beyond = [n for n in spread_samples(samples.max()) if n > MOST_SAMPLES]
    return rows[samples.between(FIRST_DRAWN, MOST_SAMPLES) | samples.isin(beyond)]


def _band(axes: Axes, x: pd.Series, y: pd.Series, error: pd.Series, color: str) -> None:
    if error.any():
        axes.fill_between(x, y - Z_95 * error, y + Z_95 * error, color=color, alpha=0.25, lw=0)


def _samples_axis(axes: Axes) -> None:
    axes.set(xlabel="Samples", xscale="log", xmargin=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter("")
