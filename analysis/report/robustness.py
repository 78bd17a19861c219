"""The report of `hunchlab robustness`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hunchlab.analysis.audit import FILES, Audit
from hunchlab.analysis.multiverse.conclusions import (
    alternatives,
    by_conclusion,
    pressure_conclusion,
)
from hunchlab.analysis.multiverse.refits import Subject
from hunchlab.analysis.preregistration import labels
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.audit_names import conclusion_title
from hunchlab.analysis.report.document import input_hashes, software
from hunchlab.analysis.report.page import (
    Block,
    Bullets,
    FigureFolder,
    Heading,
    Illustrate,
    Note,
    Section,
    Table,
    write_page,
)
from hunchlab.analysis.report.plots.robustness_figures import plot_curves
from hunchlab.analysis.report.sections.model_comparison import full_comparison, transfer_table
from hunchlab.analysis.report.sections.robustness import audit_sentences
from hunchlab.analysis.report.sections.statements import fit_clause
from hunchlab.experiments.wording import format_count
from hunchlab.model.interface import Model


def write_audit(audit: Audit, path: Path) -> Path:
    """Write the page to `path`, and its figures in a folder beside it."""
    folder = FigureFolder(path.parent / "figures")
    sections = [Section("Summary", list(_summary(audit)))]
    for subject in audit.subjects:
        dataset = subject.dataset
        illustrate = folder.drawing(dataset.name, dataset.simulated)
        blocks = [*_curves(audit, subject, illustrate)]
        blocks += full_comparison(audit.within[subject], illustrate)
        sections.append(Section(dataset.name, blocks))
    if audit.between:
        sections.append(Section("From one study to another", list(_transfer(audit))))
    sections.append(Section("How this audit was made", list(_method(audit))))
    names = apa.series(subject.dataset.name for subject in audit.subjects)
    count = format_count(audit.specifications["specification"].nunique(), "specification")
    return write_page(
        path,
        "Can the model’s fit be trusted?",
        sections,
        subtitle=f"Robustness audit of {names} · {count}",
        simulated=any(subject.dataset.simulated for subject in audit.subjects),
    )


def _summary(audit: Audit) -> Iterator[Block]:
    yield (
        "A model’s fit can rest on choices made after seeing the data. Here the model is refitted "
        "under each combination of its open choices, and scored against rivals on data that it "
        "was not fitted to."
    )
    for subject in audit.subjects:
        yield Heading(subject.dataset.name)
        yield Bullets(list(audit_sentences(audit.specifications, subject, audit.within[subject])))
    if audit.not_run:
        yield Heading("Not run")
        yield Bullets(audit.not_run)


def _curves(audit: Audit, subject: Subject, illustrate: Illustrate) -> Iterator[Block]:
    yield from map(Note, subject.dataset.notes)
    if labels.of_fit(subject.dataset) == labels.EXPLORATORY:
        yield Note("The study’s own fit is exploratory. “hunchlab analyze” lists its deviations.")
    table = audit.specifications[audit.specifications["study"] == subject.dataset.name]
    if table.empty:
        return
    yield Heading("Specifications")
    model = subject.fit.model
    spans = "".join(
        f"the {subject.fit.label(name)} ran from {table[name].min():,g} to {table[name].max():,g}, "
        for name in subject.fit.values
    )
    yield (
        f"Under its own choices, the model fitted best with {fit_clause(subject.fit)}. Across "
        f"specifications, {spans}and the fit’s error from {apa.number(table['rmse'].min())} "
        f"to {apa.number(table['rmse'].max())}{subject.fit.unit.suffix}. The fit lay on the edge "
        f"of the grid in {table['specification'][table['at_edge']].nunique()} of them."
    )
    conclusions = [rows for _, rows in by_conclusion(table)]
    pressure = pressure_conclusion(model)
    for on_effort in (False, True):
        alike = [c for c in conclusions if (c["conclusion"].iloc[0] == pressure) == on_effort]
        for start in range(0, len(alike), 2):
            yield illustrate(
                plot_curves(alike[start : start + 2], subject.fit),
                "pressure-curve" if on_effort else "specification-curve",
                "Each column is one refit: its estimate with a 95% interval over participants, "
                "its root mean squared error on the item-by-condition means, and its choices.",
            )
    yield _alternatives_table(conclusions, model)


def _alternatives_table(conclusions: list[pd.DataFrame], model: Model) -> Table:
    shown = {
        conclusion_title(rows): {
            "the study’s own choices": "holds" if rows["holds"][rows["own"]].all() else "fails",
            **{
                each.name: f"{'● ' * each.reverses}{each.holding} of {each.specifications}"
                for each in alternatives(rows, model.choices)
            },
        }
        for rows in conclusions
    }
    return Table(
        pd.DataFrame(shown).reset_index(names="With"),
        "In how many of the specifications with each alternative a conclusion holds.",
        dict.fromkeys(shown, str),
        "● marks a change that, by itself, reverses the outcome under the study’s own choices.",
    )


def _transfer(audit: Audit) -> Iterator[Block]:
    yield (
        "Each predictor is fitted to one study, and predicts another with nothing refitted. Where "
        "the theory expects the studies to differ, as under a deadline, the error should grow. "
        "A narrow loss is one within the 95% bootstrap interval."
    )
    table = audit.comparison.query("held_out == 'study'")
    for score in table["score"].unique():
        yield transfer_table(table, score)


def _method(audit: Audit) -> Iterator[Block]:
    model, unit = audit.model, audit.subjects[0].fit.unit
    least = f"{unit.least:g}{unit.suffix.removesuffix('s') if unit.least == 1 else unit.suffix}"
    forms = audit.specifications.drop_duplicates("specification")["form"].value_counts()
    if len(forms):
        yield f"The specifications ({apa.series(f'{n} {form}' for form, n in forms.items())}) vary:"
        yield Bullets([f"{name}: {choice.meaning}" for name, choice in model.choices.items()])
    pressure = (
        f"{pressure_conclusion(model).capitalize()} holds if the 95% interval of the difference "
        "lies below zero. "
    )
    yield (
        f"{' or '.join(model.effect_names.values()).capitalize()} holds if the refitted model "
        f"predicts an effect of at least {least} in that direction, averaged over "
        f"items. {pressure if model.effort else ''}A share counts every specification alike, "
        "whether or not it fits well: it is no probability."
    )
    yield (
        "For held-out participants, each random half predicts the other. For held-out items, the "
        "other items predict each one. One predictor clearly beats another if the 95% bootstrap "
        "interval of their difference excludes zero."
    )
    yield Bullets([*input_hashes(audit.sources), f"Seed {audit.seed}.", software()])
    yield f"Beside this file are {apa.series(FILES.values())}, and the figures as SVG and PDF."
