"""How each case study's prediction moves with the modeller's choices."""

import numpy as np
from matplotlib.figure import Figure

from hunchlab.analysis.papers.cases import setups
from hunchlab.analysis.report.plots.style import GREY, INK, MARKERS, new_figure, styled
from hunchlab.model.cases import everyday
from hunchlab.model.cases.balance_beam import chance_wrong
from hunchlab.model.cases.reference_game import MAXIMISE, PROPORTIONAL, listener_bets
from hunchlab.model.cases.squeaky_balls import all_squeak

DASHES = ("-", "--", ":", "-.")


@styled
def draw_reference_game() -> Figure:
    figure, panels = new_figure(2, sharey=True)
    powers = np.linspace(0, 6, 241)
    vocabularies = {"four words": setups.OBJECTS, "with “round”": setups.OBJECTS_WITH_ROUND}
    listeners = {"Proportional listener": PROPORTIONAL, "Maximising listener": MAXIMISE}
    for axes, (title, listener) in zip(panels, listeners.items(), strict=True):
        for dash, (label, objects) in zip(DASHES, vocabularies.items(), strict=False):
            bets = [
                listener_bets(
                    objects, "blue", salience=setups.SALIENCE, speaker=power, listener=listener
                )["left"]
                for power in powers
            ]
            axes.plot(powers, bets, dash, label=label)
        axes.axvline(PROPORTIONAL, color=GREY, linewidth=0.7, zorder=0)
        axes.set(title=title, xlabel="Speaker's power (1 is proportional)")
    panels[0].set_ylabel("Bet on the left object")
    panels[0].legend(loc="lower right")
    return figure


@styled
def draw_squeaky_balls() -> Figure:
    figure, (axes,) = new_figure(width=5.5)
    shares = np.linspace(0.01, 1, 100)
    for dash, (label, (strategies, _)) in zip(DASHES, setups.STRATEGIES.items(), strict=False):
        axes.plot(shares, [all_squeak(share, strategies) for share in shares], dash, label=label)
    for share in setups.BLUE_SHARES.values():
        axes.axvline(share, color=GREY, linewidth=0.7, zorder=0)
    axes.set(xlabel="Share of blue balls in the box", ylabel="P(all squeak)", ylim=(0, 0.55))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def draw_balance_beam() -> Figure:
    figure, panels = new_figure(2, sharey=True)
    sds = np.geomspace(0.05, 20, 40)
    for axes, noisy in zip(panels, ("distance", "weight"), strict=True):
        for dash, (number, beam) in zip(DASHES, setups.BEAMS.items(), strict=True):
            noise = ({"distance_sd": 0.0, "weight_sd": 0.0, f"{noisy}_sd": sd} for sd in sds)
            axes.plot(sds, [chance_wrong(beam, **n) for n in noise], dash, label=f"case {number}")
        axes.axhline(0.5, color=GREY, linewidth=0.7, zorder=0)
        axes.set(xscale="log", xlabel="Standard deviation", title=f"Noise on {noisy} alone")
        axes.xaxis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("Share of simulations that tip wrongly")
    panels[0].legend(loc="upper left")
    return figure


@styled
def draw_everyday() -> Figure:
    figure, panels = new_figure(3, sharey=True)
    parts = np.linspace(1, 100, 25)
    priors = {
        "Power law (exponent 1)": everyday.power_law(1),
        "Gaussian (75, SD 16)": everyday.gaussian(75, 16),
        "Erlang (scale 30)": everyday.erlang(30),
    }
    for axes, (title, prior) in zip(panels, priors.items(), strict=True):
        for dash, law in zip(DASHES, setups.LAWS.values(), strict=False):
            totals = [everyday.predict_total(part, prior, law=law) for part in parts]
            axes.plot(parts, totals - parts, dash)
        axes.set(title=title, xlabel="Part observed")
    panels[0].set_ylabel("Predicted remainder")
    figure.legend(panels[0].lines, list(setups.LAWS), loc="outside lower center", ncols=3)
    return figure


@styled
def draw_poems() -> Figure:
    figure, panels = new_figure(2)
    lines = np.array(setups.POEM_LINES)
    for axes, title, offset in zip(panels, ("Total", "Remainder"), (lines, 0 * lines), strict=True):
        for style, (label, predicted) in enumerate(setups.PREDICTED_REMAINDER.items()):
            axes.plot(lines, np.add(predicted, offset), DASHES[style], label=f"model: {label}")
        judged = np.add(setups.JUDGED_REMAINDER, offset)
        axes.plot(lines, judged, MARKERS[0], color=INK, label="people")
        axes.set(title=title, xlabel="Line quoted", ylabel="Lines", ylim=(0, None))
    panels[0].legend()
    return figure
