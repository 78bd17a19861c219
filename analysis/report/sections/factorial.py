"""A model's F tests, its marginal means and their differences, in words, tables and a figure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.data.variables import Variables
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Bullets, Heading, Illustrate, Table
from hunchlab.analysis.report.plots.interaction_figure import drawn_factors, plot_interaction
from hunchlab.analysis.report.sections.comparisons import has_items
from hunchlab.analysis.report.sections.statements import results_table
from hunchlab.analysis.stats.marginal import Margins
from hunchlab.analysis.stats.planned import Tests

# More tests than this stand only in their table.
MOST_SENTENCES = 7
MOST_SIMPLE_EFFECTS = 4


def effect_answers(tests: Tests, variables: Variables) -> Iterator[Block]:
    """For the summary, each term of a model with several, and where the conditions differ."""
    anova, margins = tests.anova, tests.margins
    if len(anova) <= 1 or anova["p"].isna().all():
        return
    yield Heading("Effects in the model" + ", allowing for items" * has_items(tests.mixed))
    if len(anova) > MOST_SENTENCES:
        yield anova_table(anova, variables)
        return
    yield Bullets([_sentence(row, anova, variables) for row in anova.itertuples()])
    crossed = anova[[variables.factor in t.split(":") and ":" in t for t in anova["term"]]]
    if margins and (crossed["p"] < apa.ALPHA).any() and not margins.design.logistic:
        table = named_contrasts(margins, variables)
        simple = table[(table["factor"] == variables.factor) & (table["held"] != "")]
        if 0 < len(simple) <= MOST_SIMPLE_EFFECTS:
            factor = variables.spelled(variables.factor)
            yield results_table(simple, f"The simple effects of {factor}.")


def effect_blocks(tests: Tests, variables: Variables, illustrate: Illustrate) -> Iterator[Block]:
    """What a fitted model says of each term, and of the differences between a factor's levels."""
    anova, margins = tests.anova, tests.margins
    if len(anova) > 1:
        yield anova_table(anova, variables)
    else:
        yield from (_sentence(row, anova, variables) for row in anova.itertuples())
    if not (margins and margins.levels and tests.mixed):
        return
    if factors := drawn_factors(margins):
        # A formula may transform the outcome, and the means are then on that scale.
        response = tests.mixed.formula.response
        response = "log odds" if tests.mixed.formula.logistic else response
        shown = variables
        if response != variables.outcome:
            shown = replace(variables, outcome=response, measure=None)
        caption = f"The model’s marginal means, with 95% intervals. {_setting(margins, factors)}"
        yield illustrate(plot_interaction(margins, factors, shown), "interaction", caption.strip())
    if not tests.mixed.formula.logistic:
        if len(anova) > 1:
            yield _means_table(margins, variables)
        yield from _contrast_tables(margins, variables)


def _sentence(test: Any, anova: pd.DataFrame, variables: Variables) -> Markup:
    parts = test.term.split(":")
    names = apa.series(map(variables.respelled, parts))
    subject = f"the interaction of {names}" if len(parts) > 1 else f"the effect of {names}"
    if np.isnan(test.p):
        return Markup("There is no test of {}. {}").format(subject, test.note)
    wider = (term.split(":") for term in anova["term"] if {*term.split(":")} > {*parts})
    beside = dict.fromkeys(part for term in wider for part in term if part not in parts)
    averaged = [variables.respelled(part) for part in beside if f"{part} = 0" not in test.held]
    settings = [f"where {test.held}"] * bool(test.held)
    if averaged and not test.note:  # With empty cells, the test need not be of an average.
        settings.append(f"averaged over {apa.series(averaged)}")
    opening = ", ".join([*settings, subject])
    return Markup("{} was {}, {}.{}").format(
        apa.capitalised(opening),
        "significant" if test.p < apa.ALPHA else "not significant",
        _clause(test),
        f" {test.note}".rstrip(),
    )


def _clause(test: Any) -> Markup:
    if np.isinf(test.df2):
        return apa.chi2_clause(test.f * test.df1, test.df1, test.p)
    return Markup("<i>F</i>({}, {}) = {}, {}").format(
        *map(apa.degrees, (test.df1, test.df2)), apa.number(test.f), apa.p_clause(test.p)
    )


def anova_table(anova: pd.DataFrame, variables: Variables) -> Table:
    terms = [
        variables.respelled(row.term).replace(":", " × ") + f", where {row.held}" * bool(row.held)
        for row in anova.itertuples()
    ]
    numbers = {"F": anova["f"], "df1": anova["df1"], "df2": anova["df2"]}
    if np.isinf(anova["df2"]).any():
        numbers = {"Wald’s χ²": anova["f"] * anova["df1"], "df": anova["df1"]}
    shown = pd.DataFrame({"Term": terms, **numbers, apa.P: anova["p"]})
    notes = (f"{term}: {note}" for term, note in zip(terms, anova["note"], strict=True) if note)
    return Table(shown, "Type III tests of the model’s terms.", note=" ".join(notes))


def _setting(margins: Margins, named: list[str]) -> str:
    sentences = []
    if rest := [factor for factor in margins.levels if factor not in named]:
        sentences.append(f"They are averaged over {apa.series(rest)}.")
    if margins.covariates:
        means = (f"{name} = {apa.number(mean)}" for name, mean in margins.covariates.items())
        sentences.append(f"Covariates are at their means: {apa.series(means)}.")
    return " ".join(sentences)


def _means_table(margins: Margins, variables: Variables) -> Table:
    means = margins.means()
    shown = means.iloc[:, : len(margins.levels)].map(str).rename(columns=variables.spelled)
    numbers = {
        "Marginal mean": means["estimate"],
        "95% CI": list(map(apa.interval, means["ci_low"], means["ci_high"])),
    }
    gaps = ["A dash marks a mean that the data cannot estimate."] * bool(means["note"].any())
    note = " ".join([_setting(margins, list(margins.levels)), *gaps]).strip()
    return Table(shown.assign(**numbers), "The model’s marginal means.", {"95% CI": str}, note)


def named_contrasts(margins: Margins, variables: Variables, joint: str = "−") -> pd.DataFrame:
    """The differences of marginal means, each with a `term` that says what it compares."""
    table, is_alone = margins.contrasts(), len(margins.levels) == 1
    table["term"] = [
        f"{variables.spelled(row.factor)}: " * (not is_alone)
        + f"{row.level} {joint} {row.reference}"
        + f", where {row.held}" * bool(row.held)
        for row in table.itertuples()
    ]
    return table


def _contrast_tables(margins: Margins, variables: Variables) -> Iterator[Table]:
    table = named_contrasts(margins, variables)
    averaged = ", averaged equally over the other factors" * (len(margins.levels) > 1)
    captions = {
        False: f"Differences of the model’s means{averaged}.",
        True: "Simple effects. Each holds only at the levels that its row names.",
    }
    for is_simple, rows in table.groupby(table["held"] != ""):
        gaps = ["A dash marks a difference that needs an empty cell."] * bool(rows["note"].any())
        holm = ["Holm’s correction covers the rows of each factor."]
        note = " ".join([*holm * (apa.P_HOLM in apa.p_column(rows)), *gaps])
        yield results_table(rows, captions[bool(is_simple)], note)
