"""The planned analyses that could not be run, each with its reason."""

from collections.abc import Iterator

import pandas as pd

from hunchlab.analysis.findings import Findings
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Table
from hunchlab.analysis.results import Results

MOST_NAMED = 3
# An analysis, and why it could not be run.
Gap = tuple[str, str]


def gaps_table(results: Results) -> Iterator[Table]:
    rows: list[tuple[str | None, str, str]]
    rows = [(found.dataset.name, *gap) for found in results.findings for gap in _gaps(found)]
    rows += [
        (each.found.dataset.name, *gap)
        for each in results.across.comparisons
        for gap in _untested(each.ttests, "t-test")
    ]
    rows += [(None, "Across studies", reason) for reason in results.across.gaps]
    if rows:
        shown = pd.DataFrame(rows, columns=["Study", "Analysis", "Reason"])
        if len(results.findings) == 1 or shown["Study"].isna().all():
            del shown["Study"]
        yield Table(shown, "Analyses that were asked for, but could not be run.")


def _gaps(found: Findings) -> Iterator[Gap]:
    dataset, tests = found.dataset, found.tests
    if dataset.answers.empty:
        yield "Every test", "No answers remain after timeouts and exclusions."
        return
    yield from _untested(found.hypotheses.table, "Hypothesis")
    yield from _untested(tests.ttests, "t-test")
    models = {f"Mixed model with {name}": fit for name, fit in tests.moderated.items()}
    for name, fit in ({"Model of every answer": tests.mixed} | models).items():
        if fit and not fit.optimum:
            yield name, fit.notes[-1]
    if tests.mixed and tests.mixed.optimum:
        yield from _untested(tests.anova, "The model’s test")
    ratios = [(ratio.term, ratio.p, ratio.note) for ratio in tests.ratios]
    yield from _untested(pd.DataFrame(ratios, columns=["term", "p", "note"]), "Likelihood ratio")
    for extension in dataset.planned_extensions:
        if lacking := extension.lacking():
            yield extension.name, f"The data have no {lacking}."
    if found.fit_gap:
        yield "Fit of the study’s model", found.fit_gap
    if found.held_out:
        yield from (("Cross-validation", reason) for reason in found.held_out.gaps)


def _untested(tests: pd.DataFrame, kind: str) -> Iterator[Gap]:
    for reason, terms in tests[tests["p"].isna()].groupby("note", sort=False)["term"]:
        names = list(terms.unique())
        if len(names) > MOST_NAMED + 1:
            names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED} others"]
        yield f"{kind}: {apa.series(names)}", str(reason)
