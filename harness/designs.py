"""Made-up judgments with no true effect, in designs that are neither all within nor all between."""

import numpy as np
import pandas as pd

N_ITEMS = 12


def crossed(participants, conditions, first=0):
    """Everyone sees each item once, and the conditions rotate over the items."""
    rows = [
        (f"p{person:03}", f"item{item:02}", conditions[(person + item) % len(conditions)])
        for person in range(first, first + participants)
        for item in range(N_ITEMS)
    ]
    return pd.DataFrame(rows, columns=["participant", "item", "condition"])


def control_group(n, rng):
    return pd.concat([crossed(n // 2, ["a", "b"]), crossed(n // 2, ["control"], n // 2)])


def single_filler(n, rng):
    main = crossed(n, ["a", "b"])
    filler = main.drop_duplicates("participant").assign(item="extra", condition="filler")
    return pd.concat([main, filler])


def within_and_between(n, rng):
    """Each of two groups has its own pair of conditions: a 2 x 2 design, as one column."""
    return pd.concat([crossed(n // 2, ["a1", "a2"]), crossed(n // 2, ["b1", "b2"], n // 2)])


def missing_cells(group):
    def design(n, rng):
        trials = crossed(n, ["a", "b", "c"])
        cell = trials.groupby([group, "condition"]).ngroup()
        n_cells = cell.max() + 1
        return trials[~cell.isin(rng.permutation(n_cells)[: n_cells // 3])]

    return design


PATTERNS = {
    "a control group of half the sample": control_group,
    "a single-item filler condition": single_filler,
    "one condition within people and one between": within_and_between,
    "a third of participants' cells missing": missing_cells("participant"),
    "a third of items' cells missing": missing_cells("item"),
}


def null_trials(pattern, seed, participants=40, slope_sd=5):
    """Every condition has a mean of 50, and its effect varies by participant and by item."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, so R's stored answers stay valid.
    trials = PATTERNS[pattern](participants, rng).reset_index(drop=True)
    judgment = 50 + 10 * rng.randn(len(trials))
    for columns, sd in (
        (["participant"], 8),
        (["item"], 6),
        (["participant", "condition"], slope_sd),
        (["item", "condition"], slope_sd),
    ):
        level = trials.groupby(columns).ngroup().to_numpy()
        judgment += sd * rng.randn(level.max() + 1)[level]
    return trials.assign(judgment=judgment.round().clip(0, 100))
