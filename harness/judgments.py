"""Made-up judgments with known means and variances, independent of the package's simulator."""

import numpy as np
import pandas as pd

CONDITIONS = ("packed", "typical", "atypical")


def made_up_trials(
    participants=40,
    *,
    seed=0,
    means=(50, 56, 42),
    participant_sd=8,
    participant_slope_sd=0,
    item_sd=0,
    item_slope_sd=0,
    between=False,
):
    """Nine trials each from twelve items: three in each condition, or all in one."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, so R's stored answers stay valid.
    person = np.repeat(np.arange(participants), 9)
    item = np.argsort(rng.rand(participants, 12), axis=1)[:, :9].ravel()
    condition = person % 3 if between else np.tile(np.arange(9) % 3, participants)
    judgment = (
        np.array(means)[condition]
        + participant_sd * rng.randn(participants)[person]
        + participant_slope_sd * rng.randn(participants, 3)[person, condition]
        + item_sd * rng.randn(12)[item]
        + item_slope_sd * rng.randn(12, 3)[item, condition]
        + 10 * rng.randn(len(person))
    )
    return pd.DataFrame(
        {
            "participant": [f"p{number:03}" for number in person],
            "item": [f"item{number}" for number in item],
            "condition": np.array(CONDITIONS)[condition],
            "judgment": judgment.round().clip(0, 100),
            "rt_ms": rng.lognormal(7.8, 0.4, len(person)).round(1),
        }
    )


def unbalanced_trials():
    """Every kind of variance, and some trials missing."""
    trials = made_up_trials(seed=1, participant_slope_sd=5, item_sd=6, item_slope_sd=4)
    return trials.drop(index=range(0, 360, 17))
