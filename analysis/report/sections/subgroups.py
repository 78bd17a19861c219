"""The report's blocks on parts of a study: its cue sets, and its fast and slow answers."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.findings import Findings
from hunchlab.analysis.papers.speed_split import HALVES, SPLITS, half_name
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note
from hunchlab.analysis.report.plots import study_figures
from hunchlab.analysis.report.sections import statements
from hunchlab.analysis.stats.contrasts import unpacked_conditions


def cue_set_blocks(found: Findings, illustrate: Illustrate) -> Iterator[Block]:
    if not found.cue_sets:
        return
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
        yield Markup(" ").join(sentences)
    unpacked = unpacked_conditions(found.dataset)
    yield illustrate(
        study_figures.plot_means(
            {name: _by_unpacking(means, unpacked[name]) for name, means in found.cue_sets.items()}
        ),
        "cue-sets",
        "Judgments in each cue set. An unpacking keeps its place in each panel, and its colour "
        "shows its condition there.",
    )
    yield statements.ttests_table(
        ttests.query("analysis in ('cue_sets', 'unpackings', 'interaction')"),
        f"Within each cue set, each condition minus {found.dataset.baseline} and one unpacking "
        "minus another; then the interaction, between cue sets. Each kind is adjusted by itself.",
    )


def _by_unpacking(means: pd.DataFrame, conditions: dict[str, str]) -> pd.DataFrame:
    unpackings = means["condition"].map({c: name for name, c in conditions.items()}).fillna("")
    labels = (unpackings + "\n(" + means["condition"] + ")").where(unpackings != "")
    labelled = means.assign(condition=labels.fillna(means["condition"]))
    return labelled.loc[unpackings.sort_values(kind="stable").index]


def speed_blocks(found: Findings, illustrate: Illustrate) -> Iterator[Block]:
    if not found.halves:
        return
    yield Heading("Fast and slow answers")
    median = apa.number(found.dataset.answers["rt_ms"].median() / 1000)
    yield (
        f"Answers were split at the pooled median response time ({median} s). Some wordings take "
        "longer to read, so they were also split at each condition’s own median. Speed was "
        "observed, not assigned, so neither split shows what it causes."
    )
    caption = "Judgments in the fast and slow halves of each split."
    if found.fit:
        caption += " The number of samples is refitted to each half, with hidden objects held."
    panels = {half_name(*key): half.means for key, half in found.halves.items()}
    yield illustrate(study_figures.plot_means(panels), "speeds", caption)
    for split, description in SPLITS.items():
        yield Markup(" ").join([f"Split at {description}:", *_split_sentences(found, split)])
    tests = found.tests
    yield statements.ttests_table(
        tests.ttests[tests.ttests["analysis"].isin(SPLITS)],
        f"Each condition minus {found.dataset.baseline}, in fast against slow answers.",
    )
    interactions = pd.concat(map(tests.speed_interactions, SPLITS))
    yield statements.results_table(
        interactions,
        "The same comparisons as interactions in a mixed model, which uses every answer.",
        " ".join(dict.fromkeys(interactions["note"])).strip(),
    )
    yield statements.ratios_table([ratio for ratio in tests.ratios if ratio.analysis in SPLITS])
    for key, half in found.halves.items():
        for note in half.fit.notes if half.fit else ():
            yield Note(f"{half_name(*key).capitalize()}: {note}")


def _split_sentences(found: Findings, split: str) -> Iterator[str]:
    ratios = [ratio for ratio in found.tests.ratios if ratio.analysis == split and ratio.df > 0]
    names = {split: "speed", f"condition:{split}": "their interaction"}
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
    fast, slow = (found.halves[split, half].fit for half in HALVES)
    if fast and slow:
        yield f"The model took {fast.samples:,} samples when fast and {slow.samples:,} when slow."
        yield statements.samples_sentence(found.speed_differences[split], "when fast", "when slow")
