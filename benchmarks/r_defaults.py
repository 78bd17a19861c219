"""Our F tests and marginal means beside those of lmerTest and emmeans, left to their defaults."""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.results import Row
from hunchlab.analysis.findings import Findings

MOST_APART, MOST_APART_IN_DF = 0.1, 1
# REML criteria that are closer than this are one optimum, as far as rounding can tell.
SAME_OPTIMUM = 1e-6


@dataclass(frozen=True)
class Comparison:
    """The largest differences in percent, and each side's REML criterion: less is better."""

    name: str
    statistics: float
    df: float
    ours: float
    theirs: float

    @property
    def r_stopped_short(self) -> bool:
        apart = self.statistics > MOST_APART or self.df > MOST_APART_IN_DF
        return apart and self.theirs > self.ours + SAME_OPTIMUM


def against_defaults(title: str, cases: Mapping[str, Findings]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folders = {case: Path(name, str(number)) for number, case in enumerate(cases)}
        for case, folder in folders.items():
            _write(cases[case], folder)
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, name], check=True, capture_output=True)
        found = [_compare(case, cases[case], folder) for case, folder in folders.items()]
    short = [each for each in found if each.r_stopped_short]
    rest = [each for each in found if not each.r_stopped_short]
    title, fits = f"{title}, R's defaults", f"{len(rest)} of {len(found)} fits"
    if rest:
        statistics, df = max(each.statistics for each in rest), max(each.df for each in rest)
        yield Row(f"{title}: statistics", statistics, "%", at_most=MOST_APART, detail=fits)
        yield Row(f"{title}: degrees of freedom", df, "%", at_most=MOST_APART_IN_DF)
    criteria = "; ".join(f"{each.name}: {each.ours:.6f}, {each.theirs:.6f}" for each in short)
    yield Row(f"{title}: fits where R stops at a worse optimum", len(short), detail=criteria)


def _coded(labels: pd.Series, levels: list[object]) -> pd.Series:
    """Labels that R reads as a factor, with its levels in our order."""
    return labels.astype(object).map({level: f"L{n:03}" for n, level in enumerate(levels)})


def _write(found: Findings, folder: Path) -> None:
    fit, levels = found.tests.mixed, found.tests.margins.levels
    rows = fit.design.rows
    folder.mkdir()
    coded = {name: _coded(rows[name], own) for name, own in levels.items()}
    coded |= {name: "G" + rows[name].astype(str) for name in {"participant", "item"} & {*rows}}
    rows.assign(**coded).to_csv(folder / "trials.csv", index=False)
    (folder / "formula.txt").write_text(f"{fit.formula}\n", encoding="utf-8")


def _compare(name: str, found: Findings, folder: Path) -> Comparison:
    tests, levels = found.tests, found.tests.margins.levels
    anova = tests.anova.merge(pd.read_csv(folder / "anova.csv"), on="term", suffixes=("", "_r"))
    ours = tests.margins.means()
    ours = ours.assign(**{factor: _coded(ours[factor], own) for factor, own in levels.items()})
    means = ours.merge(pd.read_csv(folder / "means.csv"), on=list(levels), suffixes=("", "_r"))
    if len(anova) < len(tests.anova) or len(means) < len(ours):
        raise RuntimeError(f"R lacks some of the terms or cells of {name}.")
    statistics = [
        (anova["f"] - anova["f_r"]) / anova["f_r"].clip(lower=1),
        (means["estimate"] - means["emmean"]) / means["SE"],
        means["se"] / means["SE"] - 1,
    ]
    df = [anova["df2"] / anova["df2_r"] - 1, means["df"] / means["df_r"] - 1]
    largest = (100 * pd.concat(each).abs().max(skipna=False) for each in (statistics, df))
    return Comparison(name, *largest, tests.mixed.optimum.deviance, anova["criterion"][0])
