"""Keep each of SQLite's checkpoints apart from every other connection's write.

Before 3.51.3, a checkpoint that starts while another connection resets the journal can lose
commits (the WAL-reset bug, sqlite.org/wal.html). SQLite's own write lock does not prevent that: the
checkpoint that follows a commit runs after it is released, and any other goes ahead without it once
it has waited. So all our processes hold this second lock around both.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import exc


@contextmanager
def write_lock(database: Path, *, wait_s: float) -> Iterator[None]:
    """Hold the lock. One thread may take it and another leave it, and a crash frees it."""
    # An empty database is a lock that works between threads and processes on every system.
    path = f"{database.resolve()}-lock"
    try:
        lock = sqlite3.connect(path, timeout=wait_s, isolation_level=None, check_same_thread=False)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE")
        except BaseException:
            lock.close()
            raise
    except sqlite3.Error as error:
        raise exc.OperationalError(None, None, error) from error
    with closing(lock):
        yield
