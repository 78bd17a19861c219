"""Whether the logistic mixed model gives the numbers of `lme4::glmer`, with its default optimiser.

A row gives the largest difference over the fixed effects: estimates in units of their standard
error, and standard errors in proportion. The inputs are whether each decision was right in
Experiment 2 of Spicer, Zhu, Chater and Sanborn (2022), where the reference data are present, and
random designs of one to three factors with a fifth of the trials missing: 40 (seeds 0 to 39) with
intercepts for participants and items, and the first 4 with the default model.

By default, `glmer` ends its inner search for the random effects early (`tolPwrss = 1e-7`), so its
deviance is a little off, and the standard errors that come from its curvature more so. On a
singular fit it takes the variances as known instead. Each fit is therefore also compared with that
of `analysis.R`, which tightens the tolerance and always uses the curvature. The detail gives each
fit that is over 1% apart, with our deviance and R's, of which less is better.
"""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

import hunchlab
from benchmarks.r_agreement import REFERENCE
from benchmarks.results import Row, table
from harness.outcomes import unbalanced_two_valued
from hunchlab.analysis.stats.mixed import MixedFit

MOST_APART = 1
INTERCEPTS = "(1 | participant) + (1 | item)"
SPICER = {"participant": "Pt", "item": "QID", "condition": "Boundary", "judgment": "Accuracy"}
FITTER = files("hunchlab.analysis") / "outcomes.R"
SETTINGS = {"default": "every default", "script": "as in analysis.R"}


def fitted(data: Any, **options: Any) -> MixedFit:
    return hunchlab.analyze(data, **options).findings[0].tests.mixed


def random_fits(count: int, *, intercepts: bool) -> dict[str, MixedFit]:
    fits = {}
    for seed in range(count):
        design, trials = unbalanced_two_valued(seed)
        formula = f"judgment ~ {' * '.join(design.factors)} + {INTERCEPTS}" if intercepts else None
        fits[f"seed {seed}"] = fitted(trials, factors=design.others, formula=formula)
    return fits


def write(fit: MixedFit, folder: Path) -> None:
    """With labels that R reads as factors, whose levels are in our order."""
    rows = fit.design.rows
    coded = {
        name: rows[name].cat.codes.map("L{:04}".format) for name in rows.select_dtypes("category")
    }
    folder.mkdir()
    rows.assign(**coded).to_csv(folder / "trials.csv", index=False)
    (folder / "formula.txt").write_text(f"{fit.formula}\n", encoding="utf-8")


def difference(fit: MixedFit, file: Path) -> tuple[float, str]:
    ours, theirs = fit.optimum, pd.read_csv(file)
    estimates = (ours.estimates - theirs["estimate"]) / theirs["se"]
    apart = 100 * pd.concat([estimates, ours.standard_errors / theirs["se"] - 1]).abs().max()
    deviances = f"{ours.deviance:.4f}, {theirs['deviance'][0]:.4f}"
    return apart, f"{apart:.1f}% ({deviances}{', singular' * bool(theirs['singular'][0])})"


def compare(title: str, cases: Mapping[str, MixedFit]) -> Iterator[Row]:
    fits = {name: fit for name, fit in cases.items() if fit.optimum}
    with tempfile.TemporaryDirectory() as folder:
        for name, fit in fits.items():
            write(fit, Path(folder, name))
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, folder, FITTER], check=True, capture_output=True)
        for file, setting in SETTINGS.items():
            found = {n: difference(fit, Path(folder, n, f"{file}.csv")) for n, fit in fits.items()}
            over = [
                f"{name}: {text}" for name, (apart, text) in found.items() if apart > MOST_APART
            ]
            count = f"{len(fits) - len(over)} of {len(fits)} fits within 1%"
            if unfitted := len(cases) - len(fits):
                count += f", and {unfitted} with infinite odds not fitted"
            largest = max(apart for apart, _ in found.values())
            detail = "; ".join([count, *over])
            yield Row(f"{title}, {setting}", largest, "%", at_most=MOST_APART, detail=detail)


def inputs() -> Iterator[tuple[str, dict[str, MixedFit]]]:
    if (spicer := REFERENCE / "spicer2022.anchoringrepulsion.e2.rda").is_file():
        formula = f"judgment ~ condition + {INTERCEPTS}"
        yield "Real decisions, intercepts", {"fit": fitted(spicer, columns=SPICER, formula=formula)}
        yield "Real decisions, default model", {"fit": fitted(spicer, columns=SPICER)}
    yield "Random designs, intercepts", random_fits(40, intercepts=True)
    yield "Random designs, default model", random_fits(4, intercepts=False)


def measure() -> list[Row]:
    return [row for each in inputs() for row in compare(*each)]


if __name__ == "__main__":
    print(table(measure()))
