"""Fitted models over what people did, who is fitted best by what, and recovery.

A table with `PEOPLE` as its first column has a column for each model after it.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hunchlab.analysis.individual.patterns import PEOPLE
from hunchlab.analysis.individual.standings import margins
from hunchlab.analysis.report.plots.style import (
    COLORS,
    GREY,
    INK,
    MARKERS,
    NARROW_INCHES,
    new_figure,
    styled,
    wrapped,
)

BAND = "#c9d0d7"
MAX_NAMED_PEOPLE = 20
# Beyond this many points, a scatter plot is saved as a picture.
MAX_DRAWN_POINTS = 1_000


@styled
def draw_rows(people: pd.DataFrame, label: str, *, around_zero: bool = False) -> Figure:
    """A row for each value of the first index: the means over participants."""
    groups = people.groupby(level=0, sort=False)
    means, margin = groups.mean(), groups.apply(margins)[PEOPLE].fillna(0)
    names = [wrapped(name, 30, lines=2) for name in means.index]
    pitch = 0.33 if any("\n" in name for name in names) else 0.24
    figure, (axes,) = new_figure(height=1.2 + pitch * len(means), width=NARROW_INCHES)
    y, observed = np.arange(len(means)), means.pop(PEOPLE)
    band = axes.barh(y, 2 * margin, 0.86, observed - margin, color=BAND)
    line = axes.vlines(observed, y - 0.43, y + 0.43, color=INK, linewidth=1.2)
    offsets = np.linspace(-0.4, 0.4, means.shape[1] + 2)[1:-1]
    for (name, look), offset in zip(_looks(means).items(), offsets, strict=True):
        axes.plot(means[name], y + offset, linestyle="", markersize=4, **look)
    _legend(figure, [(band, line), *axes.lines], means)
    if around_zero:
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.use_sticky_edges = False
    axes.set_yticks(y, names, fontsize=8.5)
    axes.set(xlabel=label, ylim=(len(y) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y")
    return figure


@styled
def draw_agreement(means: pd.DataFrame) -> Figure:
    """Each stimulus's mean answer against each model's, where there are too many for rows."""
    figure, panels = _panels(means.columns[1:], sharex=True, sharey=True)
    for axes, (name, look) in zip(panels, _looks(means).items(), strict=True):
        _scatter(axes, means[name], means[PEOPLE], look["color"])
    figure.supxlabel("The model’s mean")
    figure.supylabel("People’s mean")
    return figure


@styled
def draw_shares(shares: pd.DataFrame) -> Figure:
    """The distribution of people's single answers, under that of each model."""
    figure, panels = _panels(shares.columns[1:], height=1.4, sharey=True)
    width = 0.9 * (shares.index[1] - shares.index[0])
    for axes, (name, look) in zip(panels, _looks(shares).items(), strict=True):
        axes.bar(shares.index, shares[PEOPLE], width, color=BAND)
        axes.plot(shares.index, shares[name], markersize=2.5, linewidth=1.1, **look)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supxlabel("Answer")
    figure.supylabel("Share of answers")
    return figure


@styled
def draw_spread(spread: pd.DataFrame) -> Figure:
    """The SD of repeated answers by their mean."""
    figure, (axes,) = new_figure(height=3.2, width=NARROW_INCHES)
    axes.plot(spread.index, spread[PEOPLE], "o-", color=BAND, linewidth=6, markersize=6)
    for name, look in _looks(spread).items():
        axes.plot(spread.index, spread[name], markersize=4, linewidth=1.1, **look)
    _legend(figure, axes.lines, spread)
    axes.set(xlabel="A person’s mean answer to a query", ylabel="SD of their answers to it")
    axes.set_ylim(bottom=0)
    return figure


@styled
def draw_people(behind: pd.DataFrame, label: str) -> Figure:
    """A column for each participant, grouped by their best model, and a row for each model."""
    best, gaps = behind.to_numpy().argmin(axis=1), np.sort(behind.to_numpy(), axis=1)
    behind = behind.iloc[order := np.lexsort((-gaps[:, 1], best))]
    figure, (axes,) = new_figure(height=1.5 + 0.25 * behind.shape[1], width=NARROW_INCHES)
    most = np.quantile(gaps[:, 1:], 0.9) or 1
    mesh = axes.pcolormesh(behind.T, cmap="Blues_r", vmin=0, vmax=most, rasterized=True)
    x, size = np.arange(len(behind)) + 0.5, min(4, 150 / len(behind))
    axes.plot(x, best[order] + 0.5, "o", color="white", markersize=size, markeredgewidth=0)
    figure.colorbar(mesh, ax=axes, label=label, location="bottom", extend="max", aspect=30)
    axes.set_yticks(np.arange(behind.shape[1]) + 0.5, [wrapped(name, 20) for name in behind])
    named = behind.index if len(behind) <= MAX_NAMED_PEOPLE else []
    axes.set_xticks(x[: len(named)], [wrapped(name, 8, lines=1) for name in named], rotation=90)
    axes.set_xlabel("Participants")
    axes.invert_yaxis()
    return figure


@styled
def draw_recovered(estimates: Mapping[str, pd.DataFrame]) -> Figure:
    """Each parameter's fitted `value` against its `truth`."""
    figure, panels = _panels(list(estimates))
    for axes, rows in zip(panels, estimates.values(), strict=True):
        _scatter(axes, rows["truth"], rows["value"], COLORS[0])
    figure.supxlabel("True value")
    figure.supylabel("Fitted value")
    return figure


def _looks(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    names = table.columns.drop(PEOPLE, errors="ignore")
    looks = zip(names, cycle(COLORS), cycle(MARKERS))
    return {name: {"color": color, "marker": marker} for name, color, marker in looks}


def _legend(figure: Figure, handles: Sequence[Any], table: pd.DataFrame) -> None:
    names = ["people", *(wrapped(name, 20, lines=2) for name in _looks(table))]
    figure.legend(handles, names, loc="outside lower center", ncols=3, columnspacing=1)


def _panels(titles: Any, *, height: float = 1.9, **shared: bool) -> tuple[Figure, list[Axes]]:
    height += 0.6 * (len(titles) <= 2)
    figure, panels = new_figure(
        len(titles), columns=2, height=height, width=NARROW_INCHES, **shared
    )
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(wrapped(title, 22, lines=2))
    return figure, panels


def _scatter(axes: Axes, x: pd.Series, y: pd.Series, color: str) -> None:
    is_dense = len(x) > MAX_DRAWN_POINTS
    axes.scatter(x, y, 9, color, alpha=0.5, linewidths=0, rasterized=is_dense)
    axes.axline((x.mean(), x.mean()), slope=1, color=GREY, linewidth=0.8, zorder=0)
