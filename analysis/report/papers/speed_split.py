"""The report's part on fast and slow answers."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.findings import Findings, Subgroups
from hunchlab.analysis.papers.speed_split import SPLITS, half_name
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note
from hunchlab.analysis.report.plots.means_figure import plot_means
from hunchlab.analysis.report.sections import statements


def speed_blocks(found: Findings, groups: Subgroups, illustrate: Illustrate) -> Iterator[Block]:
    yield Heading("Fast and slow answers")
    median = apa.number(found.dataset.answers["rt_ms"].median() / 1000)
    yield (
        f"Answers were split at the pooled median response time ({median} s). Some wordings take "
        "longer to read, so they were also split at each condition’s own median. Speed was "
        "observed, not assigned, so neither split shows what it causes."
    )
    caption = "Judgments in the fast and slow halves of each split."
    if found.fit and (effort := found.fit.model.effort):
        caption += f" Only the {found.fit.label(effort)} is refitted to each half."
    figure = plot_means(groups.means, found.dataset.variables)
    yield illustrate(figure, "speeds", caption)
    for split, description in SPLITS.items():
        yield Markup(" ").join(
            [f"Split at {description}:", *_split_sentences(found, groups, split)]
        )
    tests = found.tests
    yield statements.ttests_table(
        tests.ttests[tests.ttests["analysis"].isin(SPLITS)],
        f"Each condition minus {found.dataset.baseline}, in fast against slow answers.",
    )
    interactions = pd.concat(map(tests.interactions, SPLITS))
    yield statements.results_table(
        interactions,
        "The same comparisons as interactions in a mixed model, which uses every answer.",
        " ".join(dict.fromkeys(interactions["note"])).strip(),
    )
    yield statements.ratios_table([ratio for ratio in tests.ratios if ratio.analysis in SPLITS])
    for name, fit in groups.fits.items():
        yield from (Note(f"{name.capitalize()}: {note}") for note in fit.notes)


def _split_sentences(found: Findings, groups: Subgroups, split: str) -> Iterator[str]:
    ratios = [ratio for ratio in found.tests.ratios if ratio.analysis == split and ratio.df > 0]
    names = {split: "speed", f"{found.dataset.variables.factor}:{split}": "their interaction"}
    clauses = [
        Markup("for {}, {}").format(
            names.get(ratio.term, ratio.term), apa.chi2_clause(ratio.chi2, ratio.df, ratio.p)
        )
        for ratio in ratios
    ]
    if clauses:
        yield Markup("likelihood-ratio tests gave, {}.").format(Markup("; ").join(clauses))
    else:
        yield "no likelihood-ratio test is possible."
    halves = half_name(split, "fast"), half_name(split, "slow")
    if difference := groups.differences.get(halves):
        fast, slow = (groups.fits[half].describe_effort() for half in halves)
        yield f"The model took {fast} when fast and {slow} when slow."
        yield statements.effort_sentence(difference, "when fast", "when slow")
