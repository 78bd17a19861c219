"""Which object does a speaker mean by one word? (Frank and Goodman, 2012)"""

import math
from collections.abc import Collection, Mapping

import numpy as np

from hunchlab.model.arrays import Floats
from hunchlab.model.errors import ModelError

PROPORTIONAL = 1.0
MAXIMISE = math.inf


def listener_bets(
    objects: Mapping[str, Collection[str]],
    word: str,
    *,
    salience: Mapping[str, float] | None = None,
    speaker: float = PROPORTIONAL,
    listener: float = PROPORTIONAL,
) -> dict[str, float]:
    """The share of the listener's bet on each object, after hearing `word`.

    `objects` gives the words that fit each, and `salience` their prior weights (default: equal).
    A word's utility is 1 over the number of objects that it fits. `speaker` and `listener` are
    decision rules: each chooses in proportion to utility, or posterior, raised to that power.
    """
    words = sorted({each for fitting in objects.values() for each in fitting})
    if word not in words:
        raise ModelError(f"No object fits {word!r}. Use one of: {', '.join(words)}.")
    prior = np.array([(salience or {}).get(name, np.nan if salience else 1) for name in objects])
    if not (prior >= 0).all():
        raise ModelError("salience needs a weight of 0 or more for every object.")
    if not (speaker >= 0 and listener >= 0):
        raise ModelError("A decision rule is a power of 0 or more, such as 1 or MAXIMISE.")
    fits = np.array([[each in fitting for each in words] for fitting in objects.values()])
    says = [_choose(utility, speaker)[words.index(word)] for utility in fits / fits.sum(axis=0)]
    bets = _choose(prior * says, listener)
    if not bets.any():
        raise ModelError(f"This speaker never says {word!r}, so the listener has no posterior.")
    return dict(zip(objects, bets.tolist(), strict=True))


def _choose(values: Floats, power: float) -> Floats:
    """Probabilities in proportion to `values ** power`. Ties share, and a value of 0 gets 0."""
    if not values.any():
        return np.zeros(len(values))
    weights = (values > 0) * np.round(values / values.max(), 12) ** power
    return np.asarray(weights / weights.sum())
