"""Remove the bytes of deleted rows from SQLite's files.

`secure_delete` blanks a row where it lies. That misses the older pages in the journal, and the
stale copies that SQLite leaves in a page's unused space when it moves rows between pages. So the
file is rebuilt and the journal is emptied.
"""

import logging
import sqlite3
import threading
import time
from contextlib import closing

from sqlalchemy import Connection, delete, func, insert, select
from sqlalchemy.exc import SQLAlchemyError

from hunchlab.errors import HunchlabError
from hunchlab.webapp.store.database import LOCK_WAIT_S, Store
from hunchlab.webapp.store.schema import unscrubbed

READER_WAIT_S = 120
POLL_S = 2
# Answers wait while the file is rebuilt, so a server then rests for this many times as long.
REST_FACTOR = 100

log = logging.getLogger(__name__)


def note_deletion(db: Connection) -> None:
    """Ask for a scrub, in the transaction that deletes, so that a crash cannot lose the request."""
    if db.dialect.name == "sqlite":
        db.execute(insert(unscrubbed))


def scrub(store: Store) -> float:
    """Carry out any scrub that was asked for. Returns the seconds for which writers had to wait."""
    with store.reading() as db:
        last = db.scalar(select(func.max(unscrubbed.c.id)))
    if last is None or not store.is_sqlite:
        return 0
    path = str(store.engine.url.database)
    try:
        with store.write_lock(), closing(_connect(store)) as own:
            started = time.monotonic()
            own.execute("VACUUM")
            held_s = time.monotonic() - started
        if not empty_journal(store, wait_s=READER_WAIT_S):
            raise sqlite3.OperationalError("another program keeps reading it")
    except sqlite3.OperationalError as error:
        raise HunchlabError(
            f"Deleted rows may still be readable in {path}: {error}. Once that is fixed, a "
            "running server removes them, and so does `hunchlab erase`."
        ) from None
    with store.writing() as db:
        db.execute(delete(unscrubbed).where(unscrubbed.c.id <= last))
    return held_s


def scrub_in_background(store: Store) -> None:
    """Scrub after each withdrawal, for as long as this process runs."""
    if store.is_sqlite:
        threading.Thread(target=_keep_scrubbing, args=[store], daemon=True).start()


def _keep_scrubbing(store: Store) -> None:
    while True:
        try:
            time.sleep(POLL_S + REST_FACTOR * scrub(store))
        except (HunchlabError, SQLAlchemyError) as error:
            log.error("The scrub failed: %s", getattr(error, "orig", error))
            time.sleep(POLL_S * REST_FACTOR)


def empty_journal(store: Store, *, wait_s: float) -> bool:
    """Move all that SQLite's journal holds into its file. Returns whether readers allowed it."""
    give_up = time.monotonic() + wait_s
    with closing(_connect(store)) as own:
        # A checkpoint shuts writers out while it waits for readers, so it waits in short spells.
        own.execute("PRAGMA busy_timeout = 100")
        while True:
            with store.write_lock():
                is_busy = own.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if not is_busy or time.monotonic() > give_up:
                return not is_busy
            time.sleep(0.3)


def _connect(store: Store) -> sqlite3.Connection:
    own = sqlite3.connect(str(store.engine.url.database), timeout=LOCK_WAIT_S, isolation_level=None)
    own.execute("PRAGMA checkpoint_fullfsync = ON")
    return own
