"""Split answers into fast and slow at the median response time."""

import pandas as pd

# Each split's column, and how the report describes it. Unpacked questions take longer to read,
# so the pooled split partly sorts trials by condition; the second split does not.
SPLITS = {"speed": "the pooled median", "speed_in_condition": "each condition’s median"}
HALVES = ("fast", "slow")


def with_speeds(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers with a column for each split. One at the median itself is fast."""
    rt_ms = answers["rt_ms"].astype(float)
    medians = rt_ms.median(), rt_ms.groupby(answers["condition"]).transform("median")
    for split, median in zip(SPLITS, medians, strict=True):
        codes = (rt_ms <= median).astype(int).where(rt_ms.notna(), -1)
        answers = answers.assign(**{split: pd.Categorical.from_codes(codes, ["slow", "fast"])})
    return answers


def half_name(split: str, half: str) -> str:
    """`fast`, or `fast in condition`."""
    return split.replace("speed", half).replace("_", " ")
