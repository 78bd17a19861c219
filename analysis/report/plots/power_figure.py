"""Power against sample size."""

import pandas as pd
from matplotlib.figure import Figure

from hunchlab.analysis.report.plots.style import COLORS, GREY, MARKERS, new_figure, styled
from hunchlab.experiments.wording import format_money

USUAL_GOAL = 0.8
MAX_TICKS = 5


@styled
def draw_power(table: pd.DataFrame) -> Figure:
    """A panel for each family of tests, with 95% intervals, and the cost under each size."""
    families = table.groupby(["analysis", "test"], sort=False)
    figure, panels = new_figure(families.ngroups, columns=2, sharey=True)
    sizes = table.drop_duplicates("participants")
    ticks = sizes.iloc[:: -(-len(sizes) // MAX_TICKS)]
    labels = [
        f"{row.participants:,}\n{format_money(row.cost_cents, row.currency)}"
        for row in ticks.itertuples()
    ]
    for axes, ((analysis, test), family) in zip(panels, families, strict=True):
        for number, (term, rows) in enumerate(family.groupby("term", sort=False)):
            color = COLORS[number % len(COLORS)]
            axes.errorbar(
                rows["participants"],
                rows["power"],
                [rows["power"] - rows["ci_low"], rows["ci_high"] - rows["power"]],
                color=color,
                marker=MARKERS[number % len(MARKERS)],
                markersize=4,
                elinewidth=0.8,
                label=term,
            )
            axes.plot(rows["participants"], rows["power_holm"], ":", color=color)
        axes.axhline(USUAL_GOAL, color=GREY, linewidth=0.7, linestyle="--", zorder=0)
        axes.set_xticks(ticks["participants"], labels, fontsize=8)
        family_name = analysis.replace("_", " ")
        title = test if family_name == test else f"{test}s: {family_name}"
        axes.set(title=title, ylim=(-0.02, 1.02), xlabel="Participants, and cost before fees")
        axes.legend()
    panels[0].set_ylabel("Power at α = .05 (dotted: after Holm)")
    return figure
