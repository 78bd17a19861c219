"""Which model leads, and which rivals the data do not rule out."""

import pandas as pd
from scipy.special import stdtrit

from hunchlab.analysis.individual.results import TIE


def margins(values: pd.DataFrame) -> pd.Series:
    """Half the 95% t interval of each column's mean. It is missing for a single value."""
    return values.sem() * stdtrit(values.count() - 1, 0.975)


def standings(people: pd.DataFrame, score: str, reference: str | None = None) -> pd.DataFrame:
    """By model, best first, from one study's rows of `ModelFits.by_participant`.

    `behind` is the mean of each person's score minus theirs under `reference`, by default the
    leader. A model `is_beaten` if the 95% interval of that mean lies above zero. `best` counts the
    people whom it fits best, and `ahead` is the share for whom it beats the reference.
    """
    scores = people.pivot(index="participant", columns="model", values=score)
    order = scores.mean()[people["model"].unique()].sort_values(kind="stable").index
    gaps = scores[order].sub(scores[reference or order[0]], axis=0)
    behind, margin = gaps.mean(), margins(gaps)
    table = {
        "behind": behind,
        "ci_low": behind - margin,
        "ci_high": behind + margin,
        "is_beaten": behind - margin > TIE,
        "best": people.groupby("model")[f"best_{score}"].sum()[order],
        "ahead": (gaps < -TIE).mean(),
    }
    return pd.DataFrame(table).rename_axis("model")
