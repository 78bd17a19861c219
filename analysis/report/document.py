"""The analysis report as a whole: its summary, a section per study, and its provenance."""

import math
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from hunchlab.analysis.data.reading import Source
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import (
    Block,
    Bullets,
    FigureFolder,
    Illustrate,
    Note,
    Section,
    Table,
    write_page,
)
from hunchlab.analysis.report.plots.study_figures import plot_means
from hunchlab.analysis.report.sections.across_studies import across_blocks
from hunchlab.analysis.report.sections.factorial import anova_table
from hunchlab.analysis.report.sections.preregistration import plan_blocks
from hunchlab.analysis.report.study import study_section
from hunchlab.analysis.results import Results
from hunchlab.analysis.rscript import SCRIPT
from hunchlab.analysis.study_model import model_notes
from hunchlab.experiments.wording import format_count

LIBRARIES = ("hunchlab", "numpy", "scipy", "pandas", "mixedlm", "formulaic", "matplotlib")


def write_report(results: Results, out: Path, progress: Callable[[int], None]) -> Path:
    """Write `report.html` and its figures in `out`. `progress` gets the studies done so far."""
    folder = FigureFolder(out / "figures")
    sections = [Section("Summary", list(_summary(results, folder.drawing("", results.simulated))))]
    plans = [
        block
        for found in results.findings
        for block in plan_blocks(found, folder.drawing(found.dataset.name, found.dataset.simulated))
    ]
    sections += [Section("Frozen plan", plans)] if plans else []
    for number, found in enumerate(results.findings, start=1):
        others = [each.other for each in results.across.comparisons if each.found is found]
        illustrate = folder.drawing(found.dataset.name, found.dataset.simulated)
        sections.append(study_section(found, others, illustrate))
        progress(number)
    if across := list(across_blocks(results.across, folder.drawing("", results.simulated))):
        sections.append(Section("Across studies", across))
    if limits := list(_model_limits(results)):
        sections.append(Section("Limits of the model", limits))
    sections.append(Section("How this report was made", list(_provenance(results))))
    datasets = [found.dataset for found in results.findings]
    titles = {dataset.study.title if dataset.study else "" for dataset in datasets}
    participants = sum(dataset.answers["participant"].nunique() for dataset in datasets)
    return write_page(
        out / "report.html",
        (titles.pop() if len(titles) == 1 else "") or "Probability judgments",
        sections,
        subtitle=f"Results of {apa.series(dataset.name for dataset in datasets)} · "
        + format_count(participants, "participant"),
        simulated=results.simulated,
    )


def _summary(results: Results, illustrate: Illustrate) -> Iterator[Block]:
    yield from map(Note, results.notes)
    scales = {found.dataset.variables.scale for found in results.findings}
    if len(results.findings) > 1 and len(scales) == 1:
        panels = {found.dataset.name: found.means for found in results.findings}
        figure = plot_means(panels, results.findings[0].dataset.variables)
        yield illustrate(figure, "overview", "Judgments in each study, by condition.")
    for found in results.findings:
        if (fit := found.tests.mixed) and fit.design and fit.design.coding.has_interactions:
            tests = anova_table(found.tests.anova, found.dataset.variables)
            caption = f"The effects and interactions in {found.dataset.name}: type III tests."
            yield replace(tests, caption=caption)
    rows = [row for found in results.findings for row in _summary_rows(found)]
    if not rows:
        return
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    if len(results.findings) == 1:
        del table["Study"]
    formats: dict[str, Any] = {name: str for name in table if "CI" in name}
    formats |= {name: apa.p_value for name in table if name.startswith("p,")}
    scale = (
        "each study’s scale"
        if len(scales) > 1
        else "the scale from {:,.12g} to {:,.12g}".format(*min(scales))
        if all(map(math.isfinite, min(scales)))
        else f"the scale of {results.findings[0].dataset.variables.outcome_label}"
    )
    unit = f"in points on {scale}"
    if (variables := results.findings[0].dataset.variables).is_binary and len(scales) == 1:
        unit = f"in the {variables.outcome_label}"
    yield Table(
        table,
        f"Each condition against the baseline, {unit}.",
        formats,
        "These p-values are two-sided, and adjusted by Holm’s method within each study.",
    )
    yield (
        "The t-tests generalise over participants only, not over items. A mixed "
        "model with item effects also generalises over items, so it is the test of whether an "
        "effect would recur with new ones."
    )


def _summary_rows(found: Findings) -> Iterator[dict[str, Any]]:
    dataset, variables = found.dataset, found.dataset.variables
    mixed, margins, in_mixed = found.tests.mixed, found.tests.margins, {}
    # In another formula, the difference of two marginal means need not be this contrast.
    plain = variables.outcome, " * ".join(variables.factors)
    same_contrast = mixed and (mixed.formula.response, mixed.formula.fixed) == plain
    if same_contrast and margins:
        contrasts = margins.contrasts().query("held == '' and factor == @variables.factor")
        in_mixed = dict(zip(contrasts["level"], contrasts["p_holm"], strict=True))
    for test in found.tests.ttests.query("analysis == 'contrasts'").itertuples():
        yield {
            "Study": dataset.name,
            "Contrast": f"{test.term} − {dataset.baseline}",
            "Participants": test.participants,
            "Difference": test.estimate,
            "95% CI": apa.interval(test.ci_low, test.ci_high),
            "p, t-test": test.p_holm,
            "p, mixed model": in_mixed.get(test.term, np.nan) if same_contrast else np.nan,
            "Status": labels.of_contrast(dataset, in_mixed_model=bool(same_contrast)) or np.nan,
        }


def _model_limits(results: Results) -> Iterator[Block]:
    studies_by_note: dict[str, list[str]] = {}
    for found in results.findings:
        if found.fit and found.dataset.study:
            for note in model_notes(found.dataset.study):
                studies_by_note.setdefault(note, []).append(found.dataset.name)
    notes_by_studies: dict[str, list[str]] = {}
    for note, studies in studies_by_note.items():
        notes_by_studies.setdefault(apa.series(studies), []).append(note)
    for names, notes in notes_by_studies.items():
        yield f"The model suits some items of {names} badly:"
        yield Bullets(notes)


def input_hashes(sources: Sequence[Source]) -> list[Markup]:
    # A file's folders may hold its owner's name, so only the last one is shown.
    return [
        Markup("{}: SHA-256 <code>{}</code>").format(
            Path(*source.path.resolve().parts[-2:]).as_posix() if source.path else source.name,
            source.sha256,
        )
        for source in sources
    ]


def software() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return f"Python {platform.python_version()}, {libraries}."


def _provenance(results: Results) -> Iterator[Block]:
    versions = [
        f"{found.dataset.name} {', '.join(ran)}"
        for found in results.findings
        if any(ran := found.dataset.trials["version"].unique())
    ]
    yield Bullets(
        [
            *input_hashes(results.sources),
            *([f"Study versions: {'; '.join(versions)}."] if versions else []),
            f"Intervals of the sampling model resample participants, with seed {results.seed}.",
            software(),
        ]
    )
    yield (
        "Beside this file are the tables as CSV, unrounded, the figures as SVG and PDF, and "
        f"{SCRIPT}, which repeats the tests in R."
    )
