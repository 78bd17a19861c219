"""Open a workspace's database, and bring its tables up to date after taking a backup."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from hunchlab.experiments.errors import HunchlabError
from hunchlab.webapp.store.backup_file import write_backup
from hunchlab.webapp.store.copies import Copy, add_copy, close_open_copies, now_ms
from hunchlab.webapp.store.database import Store, take_turn
from hunchlab.webapp.store.formats import FORMATS, read_format, upgrade
from hunchlab.webapp.workspace import BACKUPS_FOLDER, POSTGRESQL_MARK, Workspace

log = logging.getLogger(__name__)


def open_store(workspace: Workspace) -> Store:
    """The migrated database. Any number of processes may call this together."""
    mark = workspace.folder / POSTGRESQL_MARK
    if workspace.database_url.startswith("sqlite:") and mark.exists():
        # Or a command would back up, erase from or pay by an empty or outdated SQLite file.
        raise HunchlabError(
            "This workspace has been using PostgreSQL. Set HUNCHLAB_DATABASE_URL to its address "
            f"or, to use SQLite instead, delete {mark}."
        )
    store = Store(workspace.database_url)
    try:
        _migrate(store, workspace.folder)
    except DBAPIError as error:
        store.close()
        where = store.engine.url.database if store.is_sqlite else store.engine.url
        raise HunchlabError(f"Cannot open the database {where}: {error.orig}") from None
    except BaseException:
        store.close()
        raise
    if not store.is_sqlite:
        with suppress(OSError):  # With PostgreSQL, the workspace may be read-only.
            mark.touch()
    return store


def _migrate(store: Store, workspace: Path) -> None:
    with store.reading() as db:
        if read_format(db) == FORMATS[-1]:
            return
    with store.writing() as db:
        take_turn(db, "migration")
        found = read_format(db)  # Another process may have had the turn first.
        if found is None:
            upgrade(db, FORMATS[-1])
        elif found != FORMATS[-1]:
            backup = _back_up(store, found, workspace)
            upgrade(db, FORMATS[-1])
            add_copy(db, Copy("backup", None, str(backup), now_ms()))
            close_open_copies(db)


def _back_up(store: Store, format: str, workspace: Path) -> Path:
    path = workspace / BACKUPS_FOLDER / f"format-{format}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
    write_backup(store, format, workspace, path)
    log.warning("Updating the database's format. Its backup is %s.", path)
    return path
