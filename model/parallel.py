"""Run a compiled sampler for many judgments, on several threads, with one result for a seed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from hunchlab.model.arrays import Floats, Integers

T = TypeVar("T")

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

    seeds = draw_seeds(rng, n_judgments)
    shares = np.empty((n_judgments, len(stops)))
    if threads is None:
        threads = min(config.NUMBA_NUM_THREADS, n_judgments * stops[-1] // MIN_STEPS_PER_THREAD)

    def run(part: tuple[Floats, Any]) -> None:
        kernel.function(*part, stops, *kernel.arguments)

    n_parts = max(threads, 1)
    parts = zip(np.array_split(shares, n_parts), np.array_split(seeds, n_parts), strict=True)
    list(in_threads(run, list(parts)))
    return shares


def draw_seeds(rng: np.random.Generator, n_judgments: int) -> Any:
    return rng.integers(2**64, size=n_judgments, dtype=np.uint64)


def in_threads(work: Callable[[Any], T], jobs: Sequence[Any]) -> Iterator[T]:
    """The result of each job in turn, from as many threads as NUMBA_NUM_THREADS allows."""
    from numba import config

    if (threads := min(config.NUMBA_NUM_THREADS, len(jobs))) <= 1:
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, jobs)
