"""The part of the report that sets studies side by side."""

from collections.abc import Iterator

from markupsafe import Markup

from hunchlab.analysis.across_studies import Across, Comparison, JointFit
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import Block, Heading, Illustrate, Note
from hunchlab.analysis.report.plots.means_figure import plot_means
from hunchlab.analysis.report.sections import statements
from hunchlab.analysis.report.sections.preregistration import labelled
from hunchlab.analysis.stats.means import condition_means


def across_blocks(across: Across, illustrate: Illustrate) -> Iterator[Block]:
    for joint in across.joint_fits:
        yield from labelled(_joint_fit(joint, illustrate), labels.of_joint_fit(joint.datasets))
    for comparison in across.comparisons:
        yield from labelled(
            _comparison(comparison), labels.of_comparison_section(*comparison.datasets)
        )


def _joint_fit(joint: JointFit, illustrate: Illustrate) -> Iterator[Block]:
    datasets = joint.datasets
    yield Heading(f"One fit for {apa.series(dataset.name for dataset in datasets)}")
    yield statements.fit_sentence(joint.fit)
    yield from map(Note, joint.fit.notes)
    predictions = dict(iter(joint.fit.predictions.groupby("study")))
    panels = {each.name: condition_means(each, predictions[each.study_name]) for each in datasets}
    yield illustrate(
        plot_means(panels, datasets[0].variables),
        f"{joint.name}-means",
        "The joint fit’s predictions over each study’s judgments.",
    )


def _comparison(comparison: Comparison) -> Iterator[Block]:
    dataset, other = comparison.found.dataset, comparison.other.dataset.name
    yield Heading(f"{dataset.name} against {other}")
    yield Markup(" ").join(
        statements.difference_sentence(
            test, f"The effect of {condition}", f"in {dataset.name}", f"in {other}"
        )
        for condition, test in zip(
            dataset.conditions[1:], comparison.ttests.itertuples(), strict=True
        )
    )
    if comparison.effort:
        yield statements.effort_sentence(comparison.effort, f"in {dataset.name}", f"in {other}")
    yield statements.ttests_table(
        comparison.ttests,
        f"Each condition minus {dataset.baseline}, compared between the studies’ participants.",
    )
