"""Whether the R script that `analyze` writes gives the report's numbers, under lmerTest.

The first rows run `Rscript analysis.R` and give the largest difference over every t-test, fixed
effect, F test, marginal mean, difference of those, and likelihood-ratio test. Estimates are
compared in units of their standard error, F and chi-squared against the larger of themselves and 1,
and the rest in proportion. The inputs are the four experiments together; a between-participants
pair with awkward labels and a custom formula; 40 small studies, most of whose fits are singular;
four samples of each of the calibration's uneven designs; one of each factorial design; a design
with one answer each; and, where the reference data are present, real judgments (Zhu, Sanborn and
Chater, 2020, Experiment 1).

The rows on R's defaults compare the F tests and marginal means with those of `lmerTest::anova` and
`emmeans`, after a plain `lmer` call. The inputs are those real judgments in 4 and in 20 conditions;
Experiment 2 of Spicer, Zhu, Chater and Sanborn (2022), with the default model and with intercepts
only; and 40 random designs (seeds 0 to 39) of one to three factors, with a fifth of the trials
missing. A fit that misses a target while R's REML criterion is the higher, and so the worse, is
counted apart. The detail then gives our criterion and R's.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import hunchlab
from benchmarks.r_defaults import against_defaults
from benchmarks.results import Row, table
from harness.designs import PATTERNS, null_trials
from harness.factorial import DESIGNS, null_factorial, random_unbalanced
from harness.judgments import made_up_trials
from hunchlab.analysis.findings import Findings

REFERENCE = Path(
    os.environ.get("HUNCHLAB_REFERENCE_DATA", Path(__file__).parents[2] / "shared/data")
)
ZHU = {"participant": "ID", "item": "querydetail", "condition": "form", "judgment": "estimate"}
SPICER = {"participant": "Pt", "item": "QID", "condition": "Boundary", "judgment": "Estimate"}
KEYS = {
    "anova": ["study", "term"],
    "marginal-means": ["study", "cell"],
    "marginal-contrasts": ["study", "factor", "level", "held"],
    "ttests": ["study", "term"],
    "mixed": ["study", "formula", "term"],
    "likelihood-ratios": ["study", "analysis", "term"],
}


def inputs() -> Iterator[tuple[str, Any, dict[str, Any]]]:
    sizes = {"exp1": 59, "exp2": 180, "exp3": 62, "exp4": 69}
    yield "Four experiments", [hunchlab.simulate(*each, seed=1) for each in sizes.items()], {}

    plan = {"tests": ["contrasts", "likelihood_ratios", "speed_split"], "compare_with": ["NA"]}
    study = hunchlab.load_study("exp1").revised(
        name="mine", model=None, design={"assignment": "between"}, analysis=plan
    )
    labels = {"packed": "packed", "typical": "typical", "atypical": '=é "x" \\ Ж'}
    theirs = made_up_trials(45, seed=2, between=True).replace(labels).assign(study="NA")
    both = pd.concat([made_up_trials(60, between=True, item_sd=5).assign(study="mine"), theirs])
    both["block"] = ["early", "late", "late", None] * (len(both) // 4) + ["late"] * (len(both) % 4)
    formula = "judgment ~ condition * block + scale(log(rt_ms)) + (1 | participant) + (1 | item)"
    yield "Between participants", both, {"study": study, "formula": formula}

    small = [
        made_up_trials(
            10 + seed, seed=seed, item_sd=6, item_slope_sd=seed % 5, participant_slope_sd=seed % 4
        ).assign(study=f"s{seed}")
        for seed in range(40)
    ]
    yield "40 small studies", [trials.drop(columns="rt_ms") for trials in small], {}

    uneven = [
        null_trials(pattern, seed).assign(study=f"u{number}-{seed}")
        for number, pattern in enumerate(PATTERNS)
        for seed in range(4)
    ]
    yield "Uneven designs", uneven, {}

    factorial = [
        null_factorial(design, number).assign(study=f"f{number}").sample(frac=0.9, random_state=0)
        for number, design in enumerate(DESIGNS.values())
        if design.others
    ]
    yield "Factorial designs", factorial, {"factors": ["frame"]}

    once = null_factorial(DESIGNS["2 x 3 within"], 0).sample(frac=0.5, random_state=0)
    once = once.assign(participant=range(len(once)), age=once.index % 40).drop(columns="item")
    formula = "judgment ~ condition * frame + scale(age)"
    yield "One answer each", once, {"factors": ["frame"], "formula": formula}

    if (zhu := REFERENCE / "zhu2020-exp1.csv").is_file():
        yield "Real judgments", zhu, {"columns": ZHU, "baseline": "simple"}


def findings(data: Any, **options: Any) -> Findings:
    return hunchlab.analyze(data, **options).findings[0]


def real_cases() -> dict[str, Findings]:
    zhu = REFERENCE / "zhu2020.bayesiansampler.e1.rda"
    spicer = REFERENCE / "spicer2022.anchoringrepulsion.e2.rda"
    intercepts = "judgment ~ condition * region + (1 | participant) + (1 | item)"
    return {
        "Zhu, 4": findings(REFERENCE / "zhu2020-exp1.csv", columns=ZHU),
        "Zhu, 20": findings(zhu, columns=ZHU | {"condition": "querytype"}),
        "Spicer": findings(spicer, columns=SPICER, scale="none", factors=["region"]),
        "Spicer, intercepts": findings(spicer, columns=SPICER, scale="none", formula=intercepts),
    }


def random_cases() -> dict[str, Findings]:
    designs = {f"seed {seed}": random_unbalanced(seed) for seed in range(40)}
    return {name: findings(trials, factors=d.others) for name, (d, trials) in designs.items()}


def paired(out: Path, name: str) -> pd.DataFrame:
    """Every test that we ran, beside R's. A test that R lacks is an error."""
    ours, theirs = (
        pd.read_csv(out / file, keep_default_na=False, na_values=[""])
        for file in (f"{name}.csv", f"r-{name}.csv")
    )
    if name == "mixed":  # R writes conditiontypical:speedfast for our typical:speed[fast].
        ours["term"] = ours["term"].str.replace(r"[\[\]]", "", regex=True)
        theirs["term"] = theirs["term"].str.removeprefix("condition")
    if name == "marginal-contrasts":  # R knows a label only with its guard against spreadsheets.
        theirs["held"] = theirs["held"].replace("= '", "= ", regex=True)
    if name == "marginal-means":
        cells = ours.loc[:, :"estimate"].iloc[:, 1:-1].iterrows()
        named = (", ".join(f"{k} = {v}" for k, v in cell.dropna().items()) for _, cell in cells)
        ours["cell"] = list(named)
    ours = ours.dropna(subset="p" if "p" in ours else "se")
    both = ours.merge(theirs, on=KEYS[name], suffixes=("", "_r"), validate="1:1")
    if len(both) < len(ours):
        raise RuntimeError(f"R's {name} lacks {len(ours) - len(both)} of our tests.")
    return both


def differences(out: Path) -> Iterator[tuple[str, pd.Series]]:
    for name in KEYS:
        if (out / f"r-{name}.csv").exists():
            both = paired(out, name)
            if name == "anova":
                yield "df", both["df2"] / both["df2_r"] - 1
                yield "numbers", (both["f"] - both["f_r"]) / both["f_r"].clip(lower=1)
                continue
            yield "df", both["df"] / both["df_r"] - 1
            if name == "likelihood-ratios":
                yield "numbers", (both["chi2"] - both["chi2_r"]) / both["chi2_r"].clip(lower=1)
                continue
            yield "numbers", (both["estimate"] - both["estimate_r"]) / both["se_r"]
            for column in ("se", "p_holm", "ci_low", "d") if name == "ttests" else ("se",):
                yield "numbers", both[column] / both[f"{column}_r"] - 1


def compare(name: str, data: Any, options: dict[str, Any]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "with a space"
        hunchlab.analyze(data, out, **options)
        subprocess.run(["Rscript", out / "analysis.R"], check=True, capture_output=True)
        found = list(differences(out))
    df, numbers = (
        100 * pd.concat(values for kind, values in found if kind == wanted).abs()
        for wanted in ("df", "numbers")
    )
    yield Row(f"{name}: statistics", numbers.max(), "%", at_most=0.1, detail=f"{len(df)} tests")
    yield Row(f"{name}: degrees of freedom", df.max(), "%", at_most=1)


def measure() -> list[Row]:
    rows = [row for each in inputs() for row in compare(*each)]
    if REFERENCE.is_dir():
        rows += against_defaults("Real judgments", real_cases())
    return [*rows, *against_defaults("40 random designs", random_cases())]


if __name__ == "__main__":
    print(table(measure()))
