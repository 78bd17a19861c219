"""Start a command's workers from a process that has already imported what they need."""

import os
import sys
from contextlib import suppress


def prepare_workers(jobs: int | None, scheduler: str | None, *modules: str) -> None:
    """Import `modules` in a process that runs beside this one, and fork later workers from it.

    Otherwise each worker imports them after this process has. Only a command may call it, since a
    forked worker runs the main script again. It does nothing outside Linux, where forks are unsafe.
    """
    if sys.platform != "linux" or scheduler or (jobs or len(os.sched_getaffinity(0))) == 1:
        return
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(list(modules))
    with suppress(OSError):  # The temporary folder's path may be too long for a socket.
        forkserver.ensure_running()
        from joblib.externals.loky.backend.context import set_start_method

        set_start_method("forkserver", force=True)
