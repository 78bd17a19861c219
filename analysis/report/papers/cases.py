"""The case studies' table, figures and page on disk."""

from pathlib import Path

import pandas as pd

from hunchlab.analysis.report.page import (
    Block,
    FigureFolder,
    Illustrate,
    Section,
    Table,
    write_page,
)
from hunchlab.analysis.report.plots import case_figures

PAGE_FILE = "cases.html"
INTRODUCTIONS = {
    "reference_game": (
        "A speaker says “blue” to pick out one of a blue square (left), a blue circle and a green "
        "square. The listener's bet depends on both people's decision rules, and on which other "
        "words the speaker is thought to have."
    ),
    "squeaky_balls": (
        "An infant sees three blue balls drawn from a box, and each squeaks. Whether the share of "
        "blue balls in the box says much about the yellow ones depends on which ways of drawing "
        "the infant is assumed to consider."
    ),
    "balance_beam": (
        "A simulator with noisy perception gets these four problems right unless the noise is "
        "about as large as what it measures. Where both noises are large, the chance of a wrong "
        "answer stays close to a half, so the published flip points, found by sampling, can lie "
        "far from ours."
    ),
    "everyday": (
        "The predicted total is a posterior median. It depends on the prior, and on where in the "
        "whole the observation is assumed to fall. The paper's poem corpora are not available, so "
        "these values have no published twin."
    ),
}
FIGURES = {
    "reference_game": {
        case_figures.draw_reference_game: "The bet as the speaker goes from random to maximising."
    },
    "squeaky_balls": {
        case_figures.draw_squeaky_balls: "The posterior. Grey lines mark the study's two boxes."
    },
    "balance_beam": {
        case_figures.draw_balance_beam: "The simulator answers wrongly only above the grey line."
    },
    "everyday": {
        case_figures.draw_everyday: "Three illustrative priors under three laws of observation.",
        case_figures.draw_poems: (
            "The same published numbers, twice. Totals flatter any model, since both the judgment "
            "and the prediction contain the line that was quoted."
        ),
    },
}


def write_cases(table: pd.DataFrame, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "cases.csv", index=False)
    illustrate = FigureFolder(out / "figures").drawing()
    by_case = table.groupby("case", sort=False)
    sections = [_section(case, rows, illustrate) for case, rows in by_case]
    write_page(
        out / PAGE_FILE,
        "How much rests on the modeller's choices",
        sections,
        subtitle="The case studies of Marcus and Davis (2013), recomputed",
    )


def _section(case: str, rows: pd.DataFrame, illustrate: Illustrate) -> Section:
    shown = rows[["quantity", "published", "value", "note"]].replace("", None)
    shown.columns = ["Quantity", "Published", "Recomputed", "Note"]
    formats = {"Published": "{:g}".format, "Recomputed": "{:.4g}".format}
    blocks: list[Block] = [
        INTRODUCTIONS[case],
        Table(shown.dropna(axis=1, how="all"), "Values under each choice.", formats=formats),
    ]
    for draw, caption in FIGURES[case].items():
        name = draw.__name__.removeprefix("draw_").replace("_", "-")
        blocks.append(illustrate(draw(), name, caption))
    return Section(case.replace("_", " ").capitalize(), blocks)
