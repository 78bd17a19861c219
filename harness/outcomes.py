"""Made-up choices, ranks and allocations, whose means no factor changes."""

import numpy as np
import pandas as pd
from scipy import special

from harness.factorial import null_factorial, random_unbalanced
from hunchlab.analysis.data.questions import Answers

KINDS = ("choice", "multiple choice", "rank", "allocation")


def two_valued(trials, seed):
    """Judgments become log odds, with 10 points to a unit, and then answers of 1 or 0."""
    chance = special.expit(0.5 + (trials["judgment"] - 50) / 10)
    return trials.assign(judgment=1 * (np.random.RandomState(seed).rand(len(trials)) < chance))


def null_two_valued(design, seed, **spread):
    return two_valued(null_factorial(design, seed, **spread), seed + 1)


def unbalanced_two_valued(seed):
    design, trials = random_unbalanced(seed)
    return design, two_valued(trials, seed + 1)


def null_options(kind, seed, *, people=40, repeats=4, options=3):
    """Each person has strong tastes of their own, which also shift between their two conditions.

    Half of them are in each `group`.
    """
    rng = np.random.RandomState(seed)
    person, condition, _ = np.indices((people, 2, repeats)).reshape(3, -1)
    liking = 1.5 * rng.randn(people, options)[person]
    liking += rng.randn(people, 2, options)[person, condition] + rng.gumbel(size=liking.shape)
    values = {
        "choice": liking == liking.max(axis=1, keepdims=True),
        "multiple choice": liking > 0.5,
        "rank": 1 + (-liking).argsort(axis=1).argsort(axis=1),
        "allocation": 100 * special.softmax(liking, axis=1),
    }[kind]
    design = pd.DataFrame({"participant": person, "condition": condition, "group": person % 2})
    return Answers("answer", kind, pd.DataFrame(values, dtype=float), design)
