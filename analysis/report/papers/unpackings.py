"""The report's part on cue sets and unpackings."""

from collections.abc import Iterator
from typing import cast

import pandas as pd

from hunchlab.analysis.findings import Findings, Subgroups
from hunchlab.analysis.papers.unpackings import Unpackings
from hunchlab.analysis.report.page import Block, Bullets, Heading, Illustrate
from hunchlab.analysis.report.plots.means_figure import plot_means
from hunchlab.analysis.report.sections import statements


def unpacking_blocks(found: Findings, groups: Subgroups, illustrate: Illustrate) -> Iterator[Block]:
    yield Heading("Cue sets and unpackings")
    ttests = found.tests.ttests
    sentences = [
        statements.term_sentence(test, "The contrast")
        for test in ttests.query("analysis == 'unpackings'").itertuples()
    ] + [
        statements.term_sentence(test, "The cue-by-unpacking interaction")
        for test in ttests.query("analysis == 'interaction'").itertuples()
    ]
    if sentences:
        yield Bullets(sentences)
    unpacked = cast(Unpackings, groups.extension).cue_sets
    panels = {name: _by_unpacking(means, unpacked[name]) for name, means in groups.means.items()}
    yield illustrate(
        plot_means(panels, found.dataset.variables),
        "cue-sets",
        "Judgments in each cue set. An unpacking keeps its place in each panel, and its colour "
        "shows its condition there.",
    )
    yield statements.ttests_table(
        ttests[ttests["analysis"].isin(Unpackings.analyses)],
        f"Within each cue set, each condition minus {found.dataset.baseline} and one unpacking "
        "minus another; then the interaction, between cue sets. Each kind is adjusted by itself.",
    )


def _by_unpacking(means: pd.DataFrame, conditions: dict[str, str]) -> pd.DataFrame:
    unpackings = means["condition"].map({c: name for name, c in conditions.items()}).fillna("")
    labels = (unpackings + "\n(" + means["condition"] + ")").where(unpackings != "")
    labelled = means.assign(condition=labels.fillna(means["condition"]))
    return labelled.loc[unpackings.sort_values(kind="stable").index]
