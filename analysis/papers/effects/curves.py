"""How each effect changes with the number of samples, as tidy tables."""

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.predictions import cell_labels, prediction_grid
from hunchlab.analysis.papers.effects.contrasts import Contrast
from hunchlab.experiments.loading import built_in_studies, load_study
from hunchlab.model.arrays import Integers
from hunchlab.model.chains import expected_sums, is_exact
from hunchlab.model.crowd import crowd_errors
from hunchlab.model.interface import Axes
from hunchlab.model.network import NetworkSpace

# Short runs are noisy and cheap, so simulations go in stretches of N that cost the same.
STRETCH_ENDS = (40, 200, 1_000, 10_000)
SAMPLES_PER_STRETCH = 4_000_000
N_GUESSES = 7
# The paper's Figure 14 is for three hidden objects.
DECAY_HIDDEN, DECAY_SAMPLES = 3, 30_000
N_SPREAD = 200


def effect_curve(contrast: Contrast, max_samples: int, *, seed: int) -> pd.DataFrame:
    """`samples, treated, control, value, error` for each N. `error` is 0 where `value` is exact."""
    sums = [
        contrast.treated,
        contrast.control,
        [*contrast.treated, *(-t for t in contrast.control)],
    ]
    ends = [max_samples]
    if not is_exact(contrast.treated[0].space):
        ends = [end for end in STRETCH_ENDS if end < max_samples] + ends
    stretches = []
    for start, end in zip([0, *ends], ends, strict=False):
        n_replicates = SAMPLES_PER_STRETCH // min(e for e in STRETCH_ENDS if e >= end)
        expected = expected_sums(sums, end, n_replicates=n_replicates, seed=[seed, start])
        stretches.append(np.vstack([expected.mean, expected.error[2]])[:, start:])
    treated, control, value, error = np.hstack(stretches)
    if contrast.complement:
        treated, control, value = 1 - treated, 1 - control, 0 - value
    samples = np.arange(1, max_samples + 1)
    return pd.DataFrame(
        {"samples": samples, "treated": treated, "control": control, "value": value, "error": error}
    )


def crowd_curve(space: NetworkSpace, n_samples: int, *, seed: int) -> pd.DataFrame:
    """The squared errors of 1 to 7 averaged guesses; `value` is the excess within, as a share."""
    n_replicates = min(max(2 * SAMPLES_PER_STRETCH // (n_samples * N_GUESSES), 500), 20_000)
    errors = crowd_errors(space, n_samples, N_GUESSES, n_replicates=n_replicates, seed=seed)
    return pd.DataFrame(
        {
            "samples": n_samples,
            "guesses": np.arange(1, N_GUESSES + 1),
            "within": errors.within,
            "within_error": errors.within_error,
            "across": errors.across,
            "across_error": errors.across_error,
            "value": errors.excess,
            "error": errors.excess_error,
        }
    )


def spread_samples(most: int) -> Integers:
    """Values of N for a logarithmic axis. Two or three chains share each of them evenly."""
    return np.unique(np.geomspace(6, most, N_SPREAD).round().astype(np.int64) // 6 * 6)


def scene_decay() -> pd.DataFrame:
    """Unpacked minus packed in the scene model, from 0 to 1, averaged over Experiment 1's items."""
    study = load_study(built_in_studies()["exp1"])
    samples = spread_samples(DECAY_SAMPLES)
    axes: Axes = {"hidden": [DECAY_HIDDEN], "samples": range(1, DECAY_SAMPLES + 1)}
    grid = prediction_grid(study, axes)[:, 0, samples - 1] / 100
    means = pd.DataFrame(grid).groupby(cell_labels(study)["condition"]).mean()
    return pd.DataFrame(
        {
            "hidden": DECAY_HIDDEN,
            "samples": samples,
            "subadditivity": means.loc["typical"] - means.loc["packed"],
            "superadditivity": means.loc["atypical"] - means.loc["packed"],
        }
    )
