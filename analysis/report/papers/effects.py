"""The page that shows the effects and says where they differ from the paper's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hunchlab.analysis.papers.effects.contrasts import SIGNS
from hunchlab.analysis.papers.effects.results import Effects
from hunchlab.analysis.papers.effects.verdicts import (
    CROWD_THRESHOLD,
    FEWEST_SAMPLES,
    GUESS_SAMPLES,
    MOST_SAMPLES,
    THRESHOLD,
)
from hunchlab.analysis.report import apa
from hunchlab.analysis.report.page import (
    Block,
    Bullets,
    FigureFolder,
    Heading,
    Illustrate,
    Section,
    Table,
    write_page,
)
from hunchlab.analysis.report.plots.effect_figures import (
    SAMPLER_NAMES,
    draw_crowd,
    draw_decay,
    draw_effect,
)
from hunchlab.experiments.wording import format_count
from hunchlab.model.network import MAX_EXACT_DISEASES

TITLES = {
    "subadditivity": "Subadditivity",
    "superadditivity": "Superadditivity",
    "weak_evidence": "Weak evidence",
    "dud_alternative": "Dud alternative",
    "self_generation": "Self-generation",
    "anchoring": "Anchoring",
    "crowd_within": "Crowd within",
}
FOCAL_SETS = {"any": "at least one of the diseases", "only": "one or more of them and no other"}
NEGLIGIBLE = 0.01


def write_report(results: Effects, out: Path, *, seed: int) -> Path:
    """Write `report.html` and `figures/` in `out`."""
    illustrate = FigureFolder(out / "figures").drawing()
    sections = [
        Section("Which sampler shows which effect", list(_verdicts(results))),
        Section("The effects", list(_effects(results, illustrate))),
    ]
    if results.scene_decay is not None:
        sections.append(
            Section("Decay in the scene model", _decay(results.scene_decay, illustrate))
        )
    focal = results.samplers["focal"].iloc[0]
    subtitle = (
        f"Results for a noisy-or network of {format_count(len(results.file.diseases), 'disease')}. "
        f"A hypothesis is focal if it holds {FOCAL_SETS[focal]}. Seed {seed}."
    )
    return write_page(out / "report.html", "Effects of sampling", sections, subtitle=subtitle)


def verdict_grid(samplers: pd.DataFrame) -> pd.DataFrame:
    """The sampler table as people read it: an effect on each row, and a sampler in each column."""
    cells = samplers.assign(
        cell=[f"{'yes' if r.shown else 'no'} ({_size(r.size, r.error)})" for r in _rows(samplers)]
    )
    grid = cells.pivot(index="effect", columns="sampler", values="cell")
    grid = grid.loc[samplers["effect"].unique(), list(SAMPLER_NAMES)]
    return grid.rename(index=TITLES, columns=SAMPLER_NAMES).reset_index(names="Effect")


def comparison(results: Effects) -> list[str]:
    """Sentences on how the table compares with the paper's. There are none for another network."""
    if results.thresholds is None:
        return []
    table = results.samplers
    firm = table["agrees"].dropna()
    lines = [f"{firm.sum()} of the {len(firm)} firm cells in the paper's Table 5 agree."]
    for row in _rows(table[table["paper"].notna() & ~table["agrees"].fillna(False)]):
        found = "shows" if row.shown else "does not show"
        verdict = {
            "yes": "This disagrees with the paper, which says that it does.",
            "no": "This disagrees with the paper, which says that it does not.",
            "unsure": "The paper has a question mark there.",
        }[row.paper]
        lines.append(
            f"{SAMPLER_NAMES[row.sampler]} {found} {TITLES[row.effect].lower()} "
            f"({_size(row.size, row.error)}). {verdict}"
        )
    return lines + [_threshold_range(row) for row in _rows(results.thresholds)]


def _threshold_range(row: Any) -> str:
    subject = "the crowd within" if row.effects == "crowd_within" else "the six differences"
    low, high = _size(row.above, row.above_error), _size(row.up_to, row.up_to_error)
    if row.above >= row.up_to:
        return (
            f"For {subject}, no threshold gives the paper's table: it would have to be above {low} "
            f"({row.above_set_by}) and at most {high} ({row.up_to_set_by})."
        )
    return (
        f"For {subject}, any threshold above {low} and up to {high} gives the paper's table; "
        f"ours is {row.threshold}."
    )


def _verdicts(results: Effects) -> Iterator[Block]:
    yield (
        f"An effect counts as shown if it has the sign that people show and reaches {THRESHOLD} at "
        f"some number of samples from {FEWEST_SAMPLES} to {MOST_SAMPLES:,}. The crowd within needs "
        f"{CROWD_THRESHOLD:.0%} more squared error within a person than across people. These "
        "thresholds are Hunchlab's, and were set after seeing results for the paper's network."
    )
    yield Table(
        verdict_grid(results.samplers),
        "Whether each effect is shown, and its largest size in the direction that people show.",
        note=(
            "Sizes are differences of probabilities; for the crowd within, the excess error as a "
            "share. A negative size always goes the other way. ± is a Monte Carlo standard error, "
            "where it shows at this precision. Chains are exact in networks of up to "
            f"{MAX_EXACT_DISEASES} diseases."
        ),
    )
    if lines := comparison(results):
        yield "Compared with Dasgupta, Schulz and Gershman (2017):"
        yield Bullets(lines)


def _effects(results: Effects, illustrate: Illustrate) -> Iterator[Block]:
    cases, curves, crowd = results.file.effects, results.curves, results.crowd_within
    for contrast in results.contrasts:
        effect = contrast.effect
        yield Heading(TITLES[effect])
        yield illustrate(
            draw_effect(contrast, curves[curves["effect"] == effect]),
            effect,
            f"{contrast.judged}, {_given(getattr(cases, effect).symptoms)}. In people, the "
            f"difference is {'positive' if SIGNS[effect] > 0 else 'negative'}. The dotted line is "
            "the threshold, which does not apply in the grey strip. Bands, where wide enough to "
            "see, are 95% Monte Carlo intervals. A curve zigzags where several chains cannot share "
            "the samples evenly.",
        )
    if case := cases.crowd_within:
        yield Heading(TITLES["crowd_within"])
        yield illustrate(
            draw_crowd(crowd[crowd["samples"] == GUESS_SAMPLES]),
            "crowd_within",
            f"The error of P({case.cluster}), {_given(case.symptoms)}, averaged over guesses of "
            f"{GUESS_SAMPLES} samples. A person's chain goes on from where the last guess ended. "
            "Importance sampling has no chain, so its two curves are one.",
        )


def _decay(decay: pd.DataFrame, illustrate: Illustrate) -> list[Block]:
    lines = []
    for effect in ("subadditivity", "superadditivity"):
        sizes = (SIGNS[effect] * decay[effect]).set_axis(decay["samples"])
        last = sizes.index[sizes >= NEGLIGIBLE].max()
        ending = (
            f"is still {sizes.iloc[-1]:.3f} at {last:,}"
            if last == sizes.index[-1]
            else f"stays under {NEGLIGIBLE} beyond about {last:,}"
        )
        lines.append(
            f"{TITLES[effect]} peaks at {sizes.max():.3f} near {sizes.idxmax():,} samples, "
            f"and {ending}."
        )
    caption = (
        "Typical minus packed, and packed minus atypical, averaged over the items of Experiment 1 "
        f"with {decay['hidden'].iloc[0]} hidden objects. The values are exact."
    )
    return [" ".join(lines), illustrate(draw_decay(decay), "scene_decay", caption)]


def _given(symptoms: list[str]) -> str:
    return f"given {apa.series(symptoms) if symptoms else 'no symptom'}"


def _size(size: float, error: float) -> str:
    return apa.number(size, 4) + (f" ± {error:.4f}" if round(error, 4) else "")


def _rows(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())
