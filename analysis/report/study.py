"""The part of the report on one study."""

from collections.abc import Iterator, Sequence
from functools import partial

from markupsafe import Markup

from hunchlab.analysis.data.variables import DEFAULT_VARIABLES
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note, Section, Table
from hunchlab.analysis.report.papers.registry import SECTIONS
from hunchlab.analysis.report.plots import study_figures
from hunchlab.analysis.report.plots.loss_figure import draw_loss
from hunchlab.analysis.report.sections import statements
from hunchlab.analysis.report.sections.factorial import effect_blocks
from hunchlab.analysis.report.sections.hypotheses import hypothesis_blocks
from hunchlab.analysis.report.sections.logistic import logistic_blocks
from hunchlab.analysis.report.sections.method import describe_participants, describe_procedures
from hunchlab.analysis.report.sections.model_comparison import brief_comparison
from hunchlab.analysis.report.sections.preregistration import labelled
from hunchlab.analysis.report.sections.questions import option_blocks, question_blocks
from hunchlab.analysis.stats.contrasts import FACTORIAL
from hunchlab.analysis.stats.mixed import MixedFit


def study_section(found: Findings, others: Sequence[Findings], illustrate: Illustrate) -> Section:
    """`others` are the studies that this one is compared with."""
    blocks = list(_method(found))
    if found.dataset.answers.empty:
        blocks += [
            Note("No answers remain after timeouts and exclusions, so nothing can be tested."),
            statements.means_table(found),
        ]
    else:
        blocks += hypothesis_blocks(found)
        blocks += option_blocks(found.questions, illustrate)
        status = partial(labels.of_test, found.dataset)
        blocks += labelled(_judgments(found, others, illustrate), status("contrasts"))
        blocks += _extensions(found, illustrate, refitted=False)
        if found.tests.mixed:
            mixed = _mixed_model(found, found.tests.mixed, illustrate)
            blocks += labelled(mixed, status("mixed_model"))
        if ratios := [r for r in found.tests.ratios if r.analysis == "mixed_model"]:
            blocks += labelled([statements.ratios_table(ratios)], status("likelihood_ratios"))
        blocks += labelled(_model_fit(found, illustrate), labels.of_fit(found.dataset))
        if found.held_out:
            blocks += brief_comparison(found.held_out)
        blocks += question_blocks(found.questions, illustrate)
        blocks += _response_times(found, illustrate)
        blocks += _extensions(found, illustrate, refitted=True)
    return Section(found.dataset.name, blocks)


def _extensions(found: Findings, illustrate: Illustrate, *, refitted: bool) -> Iterator[Block]:
    """Those that refit the model come after the model's own part, and the others before it."""
    for groups in found.subgroups:
        if bool(groups.extension.refits()) == refitted:
            blocks = SECTIONS[groups.extension.name](found, groups, illustrate)
            yield from labelled(blocks, labels.of_extension(found.dataset, groups.extension))


def _method(found: Findings) -> Iterator[Block]:
    dataset = found.dataset
    yield from map(Note, dataset.notes)
    yield Heading("Method")
    yield from describe_procedures(dataset)
    counts = dataset.filtered.counts.drop(columns="rule")
    if len(counts) <= 1 and not counts["trials"].any():
        yield f"{describe_participants(dataset)} Nothing was excluded."
        return
    yield describe_participants(dataset)
    yield Table(
        counts.set_axis(["Rule", "Participants", "Trials"], axis=1),
        "Exclusions, in the order applied.",
    )


def _judgments(
    found: Findings, others: Sequence[Findings], illustrate: Illustrate
) -> Iterator[Block]:
    yield Heading("Judgments")
    tests = found.tests.ttests.query("analysis == 'contrasts'")
    variables = found.dataset.variables
    is_judgment = variables.outcome == DEFAULT_VARIABLES.outcome and not variables.is_binary
    subject = "Judgments" if is_judgment else f"Participants’ means ({variables.outcome_label})"
    if len(tests):
        sentences = (
            statements.contrast_sentence(t, found.means, subject) for t in tests.itertuples()
        )
        others_named = list(map(variables.spelled, variables.others))
        opening = [f"Averaged over {apa.series(others_named)}:"] if others_named else []
        yield Markup(" ").join([*opening, *sentences])
    caption = f"Mean {variables.outcome_label} in each condition, "
    caption += "with its 95% interval over participants."
    if found.fit:
        caption += f" Diamonds are the model with {statements.fit_clause(found.fit)}."
    beside = {
        other.dataset.name: other.means.set_index("condition").reindex(found.dataset.conditions)
        for other in others
    }
    figure = study_figures.plot_means({"": found.means}, found.dataset.variables, beside)
    yield illustrate(figure, "means", caption)
    yield statements.means_table(found)
    if len(tests):
        kinds = {"paired": "Paired", "welch": "Welch’s"}
        kind = " and ".join(name for test, name in kinds.items() if test in set(tests["test"]))
        baseline = found.dataset.baseline
        caption = f"{kind} t-tests on participants’ means: each condition minus {baseline}."
        yield statements.ttests_table(tests, caption)
    if len(crossed := found.tests.ttests[found.tests.ttests["analysis"] == FACTORIAL]):
        caption = (
            "t-tests on participants’ means: the other factors’ effects, and the interactions."
        )
        yield statements.ttests_table(crossed, caption)


def _mixed_model(found: Findings, fit: MixedFit, illustrate: Illustrate) -> Iterator[Block]:
    if fit.formula.logistic:
        yield from logistic_blocks(found.tests, fit, found.dataset.variables, illustrate)
        return
    yield Heading("Mixed model" if fit.formula.random else "Linear model")
    if fit.design and fit.optimum:
        coefficients = fit.coefficients()
        method = Markup("REML, with Satterthwaite’s <i>df</i>")
        if not fit.formula.random:
            method = Markup("least squares, since each participant gave one answer")
        yield Markup("We fitted <code>{}</code> by {}.").format(fit.formula, method)
        yield from effect_blocks(found.tests, found.dataset.variables, illustrate)
        # Beside an interaction, a condition's coefficient is not its effect.
        if not fit.design.coding.has_interactions:
            yield from filter(
                None, [statements.mixed_sentence(coefficients, found.dataset.conditions)]
            )
        spreads = (
            f"{group} {apa.number(rows['sd'].iloc[0])}"
            if group == "residual"
            else f"{group}: " + ", ".join(f"{r.term} {apa.number(r.sd)}" for r in rows.itertuples())
            for group, rows in fit.variances().groupby("group", sort=False)
        )
        note = f"Standard deviations of the random effects. By {'; by '.join(spreads)}."
        note = note.replace("by residual", "residual").replace("(Intercept)", "intercept")
        caption = "Fixed effects of the mixed model."
        if not fit.formula.random:
            caption, note = "Coefficients.", f"The residual SD is {apa.number(fit.optimum.sigma)}."
        if fit.design.coding.has_interactions:
            caption += " A term within an interaction has its simple effect here."
        yield statements.results_table(coefficients, caption, note)
    yield from map(Note, fit.notes)


def _model_fit(found: Findings, illustrate: Illustrate) -> Iterator[Block]:
    if found.fit or found.fit_gap:
        yield Heading("Cognitive model")
    if found.fit_gap:
        yield Note(found.fit_gap)
    if found.fit is None or found.items is None:
        return
    yield statements.fit_sentence(found.fit)
    yield from map(Note, found.fit.notes)
    yield illustrate(
        study_figures.plot_items(found.items, found.dataset.variables),
        "items",
        "Each item’s mean judgment (± 1 SE) against the prediction fitted to these same data. On "
        "the diagonal, the two agree.",
    )
    yield illustrate(
        draw_loss(found.fit),
        "loss",
        "The model’s error over the whole grid. The dot is the best fit, and the bar its 95% "
        "interval. Settings that are as dark as the dot’s fit about as well.",
    )


def _response_times(found: Findings, illustrate: Illustrate) -> Iterator[Block]:
    dataset = found.dataset
    if "rt_ms" not in dataset.answers or dataset.answers["rt_ms"].isna().all():
        return
    yield Heading("Response times")
    medians = dataset.answers.groupby(dataset.variables.factor)["rt_ms"].median().dropna()
    times = (f"{apa.number(ms / 1000)} s in {condition}" for condition, ms in medians.items())
    yield f"The median answer took {apa.series(times)}."
    yield illustrate(
        study_figures.plot_response_times(
            dataset.filtered.trials, dataset.variables, dataset.deadline_ms
        ),
        "response-times",
        "The share of trials answered by each moment. A curve that ends below 100% at a deadline "
        "shows timeouts.",
    )
