"""Whether the R script that `analyze` writes gives the report's numbers, under lmerTest.

Each row runs `Rscript analysis.R` and gives the largest difference over every t-test, fixed effect
and likelihood-ratio test. Estimates are compared in units of their standard error, chi-squared
against the larger of itself and 1, and the rest in proportion. The inputs are the four experiments
together; a between-participants pair with awkward labels and a custom formula; 40 small studies,
most of whose fits are singular; four samples of each of the calibration's uneven designs; and,
where the reference data are present, real judgments (Zhu, Sanborn and Chater, 2020, Experiment 1).
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import hunchlab
from benchmarks.results import Row, table
from harness.designs import PATTERNS, null_trials
from harness.judgments import made_up_trials

REFERENCE = Path(
    os.environ.get("HUNCHLAB_REFERENCE_DATA", Path(__file__).parents[2] / "shared/data")
)
ZHU = {"participant": "ID", "item": "querydetail", "condition": "form", "judgment": "estimate"}
KEYS = {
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

    if (zhu := REFERENCE / "zhu2020-exp1.csv").is_file():
        yield "Real judgments", zhu, {"columns": ZHU, "baseline": "simple"}


def paired(out: Path, name: str) -> pd.DataFrame:
    """Every test that we ran, beside R's. A test that R lacks is an error."""
    ours, theirs = (
        pd.read_csv(out / file, keep_default_na=False, na_values=[""])
        for file in (f"{name}.csv", f"r-{name}.csv")
    )
    if name == "mixed":  # R writes conditiontypical:speedfast for our typical:speed[fast].
        ours["term"] = ours["term"].str.replace(r"[\[\]]", "", regex=True)
        theirs["term"] = theirs["term"].str.removeprefix("condition")
    ours = ours.dropna(subset="p")
    both = ours.merge(theirs, on=KEYS[name], suffixes=("", "_r"), validate="1:1")
    if len(both) < len(ours):
        raise RuntimeError(f"R's {name} lacks {len(ours) - len(both)} of our tests.")
    return both


def differences(out: Path) -> Iterator[tuple[str, pd.Series]]:
    for name in KEYS:
        if (out / f"r-{name}.csv").exists():
            both = paired(out, name)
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
    return [row for each in inputs() for row in compare(*each)]


if __name__ == "__main__":
    print(table(measure()))
