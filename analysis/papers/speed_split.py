"""Fast answers against slow ones, split at the median response time (Dasgupta et al., 2017)."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from hunchlab.analysis.data.extensions import Effect, Extension, PlannedContrast, Where

# Each split's column, and how the report describes it. Unpacked questions take longer to read,
# so the pooled split partly sorts trials by condition; the second split does not.
SPLITS = {"speed": "the pooled median", "speed_in_condition": "each condition’s median"}
HALVES = ("fast", "slow")


class SpeedSplit(Extension):
    name = "speed_split"
    analyses = moderators = tuple(SPLITS)
    derive_in_r = """function(rows) {
  middle <- function(rt_ms) median(rt_ms, na.rm = TRUE)
  halves <- function(at) factor(ifelse(rows$rt_ms <= at, "fast", "slow"), c("slow", "fast"))
  rows$speed <- halves(middle(rows$rt_ms))
  rows$speed_in_condition <- halves(ave(rows$rt_ms, rows$.condition, FUN = middle))
  rows
}"""

    def lacking(self) -> str:
        return "" if "rt_ms" in self.trials else "response times"

    def derive(self, answers: pd.DataFrame) -> pd.DataFrame:
        """An answer at the median itself is fast."""
        rt_ms = answers["rt_ms"].astype(float)
        medians = rt_ms.median(), rt_ms.groupby(answers[self.variables.factor]).transform("median")
        for split, median in zip(SPLITS, medians, strict=True):
            codes = (rt_ms <= median).astype(int).where(rt_ms.notna(), -1)
            answers = answers.assign(**{split: pd.Categorical.from_codes(codes, ["slow", "fast"])})
        return answers

    def contrasts(self) -> Iterator[PlannedContrast]:
        baseline, *others = self.conditions
        for split, condition in product(SPLITS, others):
            fast, slow = (Effect(condition, baseline, {split: half}) for half in HALVES)
            term = f"{condition}: fast - {half_name(split, 'slow')}"
            yield PlannedContrast(split, term, fast, slow)

    def subgroups(self) -> dict[str, Where]:
        return {half_name(split, half): {split: half} for split, half in product(SPLITS, HALVES)}

    def refits(self) -> list[tuple[str, str]]:
        return [(half_name(split, "fast"), half_name(split, "slow")) for split in SPLITS]


def half_name(split: str, half: str) -> str:
    """`fast`, or `fast in condition`."""
    return split.replace("speed", half).replace("_", " ")
