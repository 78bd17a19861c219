"""Which sampler shows which effect, and whether the paper's Table 5 says the same."""

import pandas as pd

from hunchlab.analysis.papers.effects.contrasts import SIGNS

FEWEST_SAMPLES, MOST_SAMPLES = 20, 1_000
GUESS_SAMPLES = 200
THRESHOLD, CROWD_THRESHOLD = 0.005, 0.05

PAPER_SAMPLERS = ("importance", "mcmc_global", "mcmc_local")
PAPER_TABLE = {
    "subadditivity": ("yes", "yes", "yes"),
    "superadditivity": ("no", "yes", "yes"),
    "weak_evidence": ("no", "yes", "yes"),
    "dud_alternative": ("no", "yes", "yes"),
    "self_generation": ("unsure", "yes", "yes"),
    "anchoring": ("no", "no", "yes"),
    "crowd_within": ("no", "yes", "yes"),
}


def sampler_table(curves: pd.DataFrame, crowd: pd.DataFrame) -> pd.DataFrame:
    """For each effect and sampler, the point furthest in the direction that people show.

    `size` is the value there, with the sign turned so that people's direction is positive. The
    effect is `shown` if that reaches `threshold`.
    """
    candidates = pd.concat(
        [
            curves[curves["samples"].between(FEWEST_SAMPLES, MOST_SAMPLES)],
            crowd[(crowd["samples"] == GUESS_SAMPLES) & (crowd["guesses"] > 1)],
        ],
        ignore_index=True,
    )
    is_crowd = candidates["effect"] == "crowd_within"
    candidates["size"] = candidates["value"] * candidates["effect"].map(SIGNS).fillna(1) + 0.0
    candidates["threshold"] = is_crowd.map({True: CROWD_THRESHOLD, False: THRESHOLD})
    table = candidates.loc[candidates.groupby(["effect", "sampler"], sort=False)["size"].idxmax()]
    columns = ["effect", "sampler", "focal", "samples", "size", "error", "threshold"]
    return table[columns].assign(shown=table["size"] >= table["threshold"]).reset_index(drop=True)


def beside_paper(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the paper's mark, and `agrees`, which is missing where it has no firm one."""
    marks = {
        (effect, sampler): mark
        for effect, row in PAPER_TABLE.items()
        for sampler, mark in zip(PAPER_SAMPLERS, row, strict=True)
    }
    paper = pd.Series(
        [marks.get(cell) for cell in zip(table["effect"], table["sampler"], strict=True)],
        dtype="str",
    )
    claimed = paper.map({"yes": True, "no": False}).astype("boolean")
    return table.assign(paper=paper, agrees=claimed == table["shown"])


def agreeing_thresholds(table: pd.DataFrame) -> pd.DataFrame:
    """For each kind of threshold, the range `above` < threshold ≤ `up_to` that gives the paper's.

    The range is empty when an effect that the paper denies is as large as one that it claims.
    """
    rows = []
    for threshold, cells in table.groupby("threshold"):
        denied, claimed = (cells[cells["paper"] == mark] for mark in ("no", "yes"))
        low, high = denied.loc[denied["size"].idxmax()], claimed.loc[claimed["size"].idxmin()]
        rows.append(
            {
                "effects": "crowd_within" if threshold == CROWD_THRESHOLD else "differences",
                "threshold": threshold,
                "above": max(low["size"], 0.0),
                "above_error": low["error"],
                "above_set_by": f"{low['effect']}, {low['sampler']}",
                "up_to": high["size"],
                "up_to_error": high["error"],
                "up_to_set_by": f"{high['effect']}, {high['sampler']}",
            }
        )
    return pd.DataFrame(rows)
