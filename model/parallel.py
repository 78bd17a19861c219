"""Run a compiled sampler for many judgments, on several threads, with one result for a seed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from hunchlab.model.arrays import Floats, Integers

# Below this many steps, starting a thread costs more than it saves.
MIN_STEPS_PER_THREAD = 500_000


@dataclass(frozen=True)
class Kernel:
    """A function of `kernels`, and the arguments that follow `shares`, `seeds` and `stops`."""

    function: Callable[..., None]
    arguments: tuple[Any, ...]


def run_kernel(
    kernel: Kernel,
    stops: Integers,
    n_judgments: int,
    rng: np.random.Generator,
    *,
    threads: int | None = None,
) -> Floats:
    """Shares as [judgment, stop]. Each judgment has its own seed, so threads share nothing.

    By default, long runs use as many threads as NUMBA_NUM_THREADS allows.
    """
    from numba import config

    seeds = rng.integers(2**64, size=n_judgments, dtype=np.uint64)
    shares = np.empty((n_judgments, len(stops)))
    if threads is None:
        threads = min(config.NUMBA_NUM_THREADS, n_judgments * stops[-1] // MIN_STEPS_PER_THREAD)

    def run(part: Floats, part_seeds: Any) -> None:
        kernel.function(part, part_seeds, stops, *kernel.arguments)

    if threads <= 1:
        run(shares, seeds)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, np.array_split(shares, threads), np.array_split(seeds, threads)))
    return shares
