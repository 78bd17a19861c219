"""The report of `hunchlab recover`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hunchlab.analysis.individual.recovery import FILES, Recovery
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.document import software
from hunchlab.analysis.report.individual.fits import describe_settings
from hunchlab.analysis.report.individual.verdicts import recovery_sentences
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
from hunchlab.analysis.report.plots.individual_figures import draw_recovered

SHARE = "{:.0%}".format
PARAMETERS = {
    "model": "Model",
    "parameter": "Parameter",
    "rank_correlation": "Rank correlation",
    "median_truth": "True value",
    "median_error": "Error",
    "median_absolute_error": "Absolute error",
    "coverage": "Covered",
    "share_not_identified": "Not identified",
}


def write_recovery(recovery: Recovery, path: Path) -> Path:
    """Write the page to `path`, and its figures in a folder beside it."""
    illustrate = FigureFolder(path.parent / "figures").drawing(recovery.study, simulated=True)
    summary: list[Block] = [Bullets(list(recovery_sentences(recovery))), *map(Note, recovery.notes)]
    sections = [
        Section("Summary", summary),
        *([Section("Models", list(_models(recovery)))] if len(recovery.fits) > 1 else []),
        Section("Parameters", list(_parameters(recovery, illustrate))),
        Section("Method", list(_method(recovery))),
    ]
    title, subtitle = "What can this design recover?", f"Recovery in {recovery.study}"
    return write_page(path, title, sections, subtitle=subtitle, simulated=True)


def _models(recovery: Recovery) -> Iterator[Block]:
    names = list(recovery.fits)

    def square(column: str) -> pd.DataFrame:
        table = recovery.confusion.pivot(index="true_model", columns="model", values=column)
        return table.loc[names, names].reset_index(names="True model")

    yield Table(
        square("share_best"),
        "The share of each model’s people whom each model fits best, by BIC.",
        dict.fromkeys(names, SHARE),
    )
    yield Table(
        square("bic_behind"),
        "Each model’s BIC minus the true model’s, as a mean over people.",
        note=f"A negative value favours the wrong model. {FILES['confusion']} has the intervals.",
    )


def _parameters(recovery: Recovery, illustrate: Illustrate) -> Iterator[Block]:
    yield Table(
        recovery.parameters[list(PARAMETERS)].rename(columns=PARAMETERS),
        "How well each parameter comes back when the true model is fitted.",
        {"Rank correlation": apa.bounded, "Covered": SHARE, "Not identified": SHARE},
        "Values and errors are medians. “Covered” is the share of 95% intervals that hold the "
        "true value. That of a parameter which is not identified spans its bounds.",
    )
    groups = recovery.by_parameter()
    for name in dict.fromkeys(model for model, _ in groups):
        own = {parameter: rows for (model, parameter), rows in groups.items() if model == name}
        caption = f"The parameters of {name}. A point on the line came back exactly."
        yield illustrate(draw_recovered(own), f"recovered {name}", caption)


def _method(recovery: Recovery) -> Iterator[Block]:
    [study] = next(iter(recovery.fits.values())).studies
    yield (
        "Each model answered the study’s trials once for each simulated person, and every model "
        f"was then fitted to that person’s {'means' if study.on == 'means' else 'answers'}. Real "
        "people follow no model exactly, and that is not simulated."
    )
    settings = (describe_settings(name, vars(m), study.on) for name, m in study.models.items())
    yield Bullets([*settings, f"Seed {recovery.seed}.", software()])
    yield f"Beside this file are {apa.series(FILES.values())}, and the figures as SVG and PDF."
