"""The processes, or the Dask cluster, over which a command spreads its work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from hunchlab.errors import HunchlabError

SCHEDULER_WAIT_S = 10


def _tune_collector(*thresholds: int) -> None:
    gc.freeze()  # joblib forces collections, which would visit all that was imported.
    gc.set_threshold(*thresholds)


@contextmanager
def workers(jobs: int | None, scheduler: str | None, *, useful: int) -> Iterator[joblib.Parallel]:
    """Yields results in order. By default there is a process per core, up to `useful` of them."""
    if scheduler is None:
        yield joblib.Parallel(
            jobs or max(1, min(joblib.cpu_count(), useful)),
            return_as="generator",
            initializer=_tune_collector,
            initargs=gc.get_threshold(),
        )
        return
    try:
        from distributed import Client
    except ImportError:
        raise HunchlabError("A scheduler needs Dask. Install Hunchlab's [cluster] extra.") from None
    try:
        client = Client(scheduler, timeout=SCHEDULER_WAIT_S)
    except (OSError, ValueError) as error:
        raise HunchlabError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield joblib.Parallel(jobs or -1, return_as="generator")
