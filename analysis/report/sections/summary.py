"""The report's first section: each question's answer, and what limits it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hunchlab.analysis.data.item_ties import has_tied_items
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.preregistration.plan_tables import plan_notes
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Bullets, Heading, Illustrate, Note
from hunchlab.analysis.report.plots.means_figure import plot_means
from hunchlab.analysis.report.sections.comparisons import (
    TIED_ITEMS,
    Comparison,
    comparison_sentence,
    comparisons,
    comparisons_table,
    has_items,
    model_leads,
)
from hunchlab.analysis.report.sections.factorial import effect_answers
from hunchlab.analysis.report.sections.gaps import gaps_table
from hunchlab.analysis.report.sections.hypotheses import hypothesis_answers
from hunchlab.analysis.report.sections.logistic import few_members
from hunchlab.analysis.report.sections.preregistration import labelled
from hunchlab.analysis.report.sections.questions import option_answers
from hunchlab.analysis.report.sections.robustness import verdict
from hunchlab.analysis.results import Results
from hunchlab.analysis.stats.hypotheses import event_notes

# More comparisons than this are a table, and beside hypotheses they are left to the evidence.
MOST_SENTENCES = 4
# The overview has a mark for each study's conditions, and more would fill pages.
MOST_MEANS = 60
FEW_ITEMS = 5


def summary_blocks(results: Results, illustrate: Illustrate) -> Iterator[Block]:
    findings = [found for found in results.findings if len(found.dataset.answers)]
    several = len(results.findings) > 1
    answers: list[Block] = []
    for found in findings:
        answers += _named(hypothesis_answers(found), found, several)
    for found in findings:
        answers += _named(_effects(found), found, several)
    shown = [each for found in findings for each in _comparisons(found)]
    if shown:
        answers.append(Heading("Conditions against the baseline"))
        if several or len(shown) > MOST_SENTENCES:
            answers.append(comparisons_table(shown))
        else:
            answers.append(Bullets(list(map(comparison_sentence, shown))))
    for found in findings:
        answers += _named(option_answers(found.questions), found, several)
    yield from answers
    if answers:
        yield from _reach(findings)
    elif findings:
        yield "No effect was tested. The means are below."
    for note in dict.fromkeys(note for found in results.findings for note in _notes(found)):
        yield Note(note)
    if findings and not several:
        yield from labelled(_model(findings[0]), labels.of_fit(findings[0].dataset))
    yield from _overview(findings, illustrate)
    yield from gaps_table(results)


def _named(blocks: Iterator[Block], found: Findings, several: bool) -> Iterator[Block]:
    for block in blocks:
        if several and isinstance(block, Heading):
            block = replace(block, text=f"{found.dataset.name}: {block.text}")
        yield block


def _effects(found: Findings) -> Iterator[Block]:
    status = labels.of_test(found.dataset, "mixed_model")
    yield from labelled(effect_answers(found.tests, found.dataset.variables), status)


def _comparisons(found: Findings) -> list[Comparison]:
    """None where the conditions interact with a factor, since an average may then mislead."""
    margins = found.tests.margins
    if margins and margins.partners(found.dataset.variables.factor):
        return []
    rows = list(comparisons(found))
    return [] if len(rows) > MOST_SENTENCES and found.hypotheses.table["p"].count() else rows


def _model(found: Findings) -> Iterator[Block]:
    if found.fit and found.held_out and len(found.held_out.table):
        yield Heading("Cognitive model")
        yield verdict(found.held_out)


def _reach(findings: Sequence[Findings]) -> Iterator[Block]:
    """What the tests generalise over."""
    outcomes = dict.fromkeys(found.dataset.variables.mean_label for found in findings)
    with_items = [
        found for found in findings if has_items(found.tests.mixed) and model_leads(found)
    ]
    sentences = [f"These results are about the {apa.series(outcomes, 'or')}."]
    if not with_items:
        sentences.append("They generalise over participants only, not over items.")
    else:
        sentences.append(
            "A test that allows for items comes from the mixed model, and asks whether the result "
            "would recur with new participants and new items."
        )
    if any(len(found.tests.ttests) or len(found.hypotheses.table) for found in with_items):
        sentences.append(
            "Tests on participants’ means generalise over participants only, so the model leads "
            "where the two differ."
        )
    if covariates := dict.fromkeys(
        found.dataset.variables.spelled(name)
        for found in findings
        if found.tests.mixed and found.tests.mixed.optimum
        for name in found.dataset.variables.covariates
    ):
        sentences.append(
            f"The model is adjusted for {apa.series(covariates)}, and tests on participants’ means "
            "are not."
        )
    yield " ".join(sentences)
    limits: dict[str, list[str]] = {}
    for found in findings:
        for limit in _item_limits(found):
            limits.setdefault(limit, []).append(found.dataset.name)
    for limit, names in limits.items():
        yield Note(f"{apa.series(names)}: " * (len(names) < len(findings)) + limit)


def _item_limits(found: Findings) -> Iterator[str]:
    fit, answers, factor = found.tests.mixed, found.dataset.answers, found.dataset.variables.factor
    if fit is None or not has_items(fit) or len(found.dataset.conditions) < 2:
        return
    if has_tied_items(found.dataset):
        yield (
            f"{TIED_ITEMS} Participants’ means therefore lead where conditions are compared. To "
            "allow for items, give the questions about the same events one name in the item column."
        )
        if "event" not in answers:
            yield (
                "To test probabilistic identities, run hunchlab analyze on the data with "
                "--column event=HEADER."
            )
        return
    if fit.formula.logistic:
        yield from few_members(fit)
    elif (count := answers["item"].nunique()) < FEW_ITEMS:
        yield f"There are only {count} items, which say little of how an effect varies over others."
    terms = [term for term in fit.formula.random if "item" in term.group.split(":")]
    if answers.groupby("item", observed=True)[factor].nunique().max() == 1:
        yield (
            "No item is in two conditions, so the model takes each condition’s items for a "
            "separate sample. If they are versions of the same materials, give the versions one "
            "name in the item column: as it stands, the model can miss a real effect."
        )
    elif all(term.effects == "1" and factor not in term.group.split(":") for term in terms):
        yield (
            f"The model has no item slopes for {factor}, so it takes the effect to be the same "
            "for every item. If it is not, these tests reject too often."
        )


def _notes(found: Findings) -> Iterator[str]:
    yield from plan_notes(found.dataset)
    yield from found.dataset.notes
    yield from event_notes(found.dataset)


def _overview(findings: Sequence[Findings], illustrate: Illustrate) -> Iterator[Block]:
    variables = [found.dataset.variables for found in findings]
    outcomes = {(each.outcome_label, each.scale) for each in variables}
    if findings[1:] and len(outcomes) == 1 and sum(len(f.means) for f in findings) <= MOST_MEANS:
        figure = plot_means({found.dataset.name: found.means for found in findings}, variables[0])
        caption = f"The {variables[0].mean_label} in each study, by condition."
        yield illustrate(figure, "overview", caption)
