"""Separate random streams from one seed."""

import numpy as np


def named_rng(name: str, seed: int) -> np.random.Generator:
    """A stream of its own for each name, so that two studies run with one seed are independent."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=name.encode()))
