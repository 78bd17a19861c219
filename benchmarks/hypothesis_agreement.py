"""Whether the tests of hypotheses agree with R's `t.test`, `wilcox.test` and BayesFactor.

The inputs are 40 random unbalanced studies of 12 to 129 people, half of them between participants,
and, where the reference data are present, Experiment 1 of Zhu, Sanborn and Chater (2020) with its
identities. "Plain calls" works from the raw trials, with those functions' defaults, on the
hypotheses that one call can test. "The report's script" runs `analysis.R`, and so also covers three
groups, products of events, equivalence and the mixed model. Each row is the largest difference in
proportion; a t is compared against the larger of itself and 1.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import hunchlab
from benchmarks.r_agreement import REFERENCE
from benchmarks.results import Row, table
from harness.judgments import made_up_trials

PLAIN = ["typical = packed", "typical - packed > 2", "atypical < packed", "packed = 48"]
FURTHER = ["(typical + atypical) / 2 = packed +/- 6", "typical + atypical > 2 * packed - 5"]
ZHU = {"participant": "ID", "condition": "querytype", "judgment": "estimate"}
PLAIN_CALLS = """
library(BayesFactor)
trials <- read.csv("trials.csv")
rows <- NULL
for (study in unique(trials$study)) {
  m <- with(trials[trials$study == study, ], tapply(judgment, list(participant, condition), mean))
  add <- function(term, x, y, alternative = "two.sided") {
    if (any(!is.na(x - y))) { x <- x - y; y <- NULL } else y <- round(na.omit(y), 9)
    x <- round(na.omit(x), 9)
    test <- t.test(x, y, alternative)
    interval <- switch(alternative, greater = c(0, Inf), less = c(-Inf, 0))
    rows <<- rbind(rows, data.frame(study, term, t = test$statistic, df = test$parameter,
      p = test$p.value, bf10 = extractBF(ttestBF(x, y, nullInterval = interval))$bf[1],
      rank_p = wilcox.test(x, y, alternative)$p.value))
  }
  add("typical = packed", m[, "typical"], m[, "packed"])
  add("typical - packed > 2", m[, "typical"] - 2, m[, "packed"], "greater")
  add("atypical < packed", m[, "atypical"], m[, "packed"], "less")
  add("packed = 48", m[, "packed"], 48)
}
write.csv(rows, "plain.csv")
"""
COMPARED = {
    "t-tests": ["t", "df", "p", "p_equivalence"],
    "Bayes factors": ["bf10"],
    "rank tests": ["rank_statistic", "rank_p"],
    "mixed-model t": ["mixed_t"],
    "mixed-model df": ["mixed_df"],
}


def random_studies() -> pd.DataFrame:
    studies = [
        made_up_trials(12 + 3 * n, seed=n, means=(50, 53, 47), item_sd=5, between=n % 2 == 1)
        .sample(frac=0.8, random_state=n)
        .assign(study=f"s{n}")
        for n in range(40)
    ]
    return pd.concat(studies).drop(columns="rt_ms")


def compare(name: str, ours: pd.DataFrame, file: Path) -> Iterator[Row]:
    theirs = pd.read_csv(file, index_col=["study", "term"])
    ours = ours.set_index(["study", "term"]).loc[theirs.index]
    for label, columns in COMPARED.items():
        shared = [column for column in columns if column in theirs]
        if not ours[shared].isna().equals(theirs[shared].isna()):
            raise RuntimeError(f"{name}: R did not run the same {label}.")
        if n_tests := int(theirs[shared].notna().any(axis=1).sum()):
            floor = [float(column in ("t", "mixed_t", "rank_statistic")) for column in shared]
            gaps = (ours[shared] - theirs[shared]).abs() / theirs[shared].abs().clip(lower=floor)
            limit = 1 if label.endswith("df") else 0.1
            largest = 100 * gaps.max(axis=None)
            yield Row(f"{name}: {label}", largest, "%", at_most=limit, detail=f"{n_tests} tests")


def run_r(out: Path, *arguments: str) -> None:
    subprocess.run(["Rscript", *arguments], cwd=out, check=True, capture_output=True)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        out, trials = Path(folder), random_studies()
        formula = "judgment ~ condition + (1 | participant) + (1 | item)"
        ours = hunchlab.analyze(trials, out, hypotheses=PLAIN + FURTHER, formula=formula).hypotheses
        trials.to_csv(out / "trials.csv")
        (out / "plain.R").write_text(PLAIN_CALLS, encoding="utf-8")
        run_r(out, "plain.R")
        run_r(out, "analysis.R")
        rows = [*compare("Plain calls", ours, out / "plain.csv")]
        rows += compare("The report's script", ours, out / "r-hypotheses.csv")
        if (zhu := REFERENCE / "zhu2020.bayesiansampler.e1.rda").is_file():
            ours = hunchlab.analyze(zhu, out, columns=ZHU | {"event": "querydetail"}).hypotheses
            run_r(out, "analysis.R")
            rows += compare("Real identities", ours, out / "r-hypotheses.csv")
    return rows


if __name__ == "__main__":
    print(table(measure()))
