"""Back a workspace up while it is live, and restore it to either kind of database."""

import tomllib
from pathlib import Path

from sqlalchemy import Connection, Table

from hunchlab.experiments.errors import HunchlabError
from hunchlab.experiments.progress import Progress
from hunchlab.webapp.store.backup_file import Backup, read_backup, write_backup
from hunchlab.webapp.store.copies import Copy, add_copy, close_open_copies, listing_copy, now_ms
from hunchlab.webapp.store.database import take_turn
from hunchlab.webapp.store.formats import FORMATS
from hunchlab.webapp.store.migrate import open_store
from hunchlab.webapp.store.schema import participants
from hunchlab.webapp.store.transfer import copy_rows, count_rows, reflect_tables
from hunchlab.webapp.workspace import (
    BACKUPS_FOLDER,
    DATABASE_FILE,
    SECRETS_FILE,
    SETTINGS_FILE,
    Workspace,
    is_workspace,
    open_workspace,
)


def back_up(workspace: Workspace, path: Path, *, progress: Progress) -> None:
    """Write one snapshot of the database, with the studies, settings and secrets, to a new file."""
    if path.resolve() == workspace.folder / BACKUPS_FOLDER:
        raise HunchlabError(f"Name a file in that folder, such as {path / 'monday.db'}.")
    if path.exists():
        raise HunchlabError(f"{path} exists, and a backup replaces nothing. Choose another name.")
    with open_store(workspace) as store, listing_copy(store, "backup", path.resolve()):
        write_backup(store, FORMATS[-1], workspace.folder, path, progress)


def restore_backup(path: Path, folder: Path, *, progress: Progress) -> int:
    """Fill the empty database of the workspace in `folder`, and return its count of participants.

    A folder that is not a workspace gets the backup's files first. A workspace keeps its own.
    """
    with read_backup(path) as backup:
        if not is_workspace(folder):
            _write_files(backup, folder)
        workspace = open_workspace(folder)
        _require_same_key(backup, workspace)
        with open_store(workspace) as store, store.writing() as db:
            take_turn(db, "enrolment")
            tables = reflect_tables(backup.db)
            _require_empty(db, tables)
            copy_rows(backup.db, db, tables, progress)
            if not store.is_sqlite:
                db.exec_driver_sql("ANALYZE")  # Until then, the planner takes the tables for empty.
                if (left := workspace.folder / DATABASE_FILE).exists():
                    add_copy(db, Copy("backup", None, str(left), now_ms()))
            close_open_copies(db)
            return count_rows(db, participants)


def _write_files(backup: Backup, folder: Path) -> None:
    # The settings come last, since they are what marks a folder as a workspace.
    names = sorted(backup.files, key=lambda name: name == SETTINGS_FILE)
    for name in names:
        if (folder / name).exists() and (folder / name).read_bytes() != backup.files[name]:
            raise HunchlabError(f"{folder / name} would be replaced. Restore into a new folder.")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(mode=0o600 if name == SECRETS_FILE else 0o666)
        (folder / name).write_bytes(backup.files[name])


def _require_same_key(backup: Backup, workspace: Workspace) -> None:
    secrets = tomllib.loads(backup.files[SECRETS_FILE].decode("utf-8-sig"))
    if secrets["identity_key"] != workspace.secrets.identity_key:
        raise HunchlabError(
            f"{workspace.folder} has other secrets than the backup, so nobody in it would be "
            "recognised. Restore into a new folder with --workspace DIR."
        )


def _require_empty(db: Connection, tables: list[Table]) -> None:
    if any(count_rows(db, table) for table in tables):
        raise HunchlabError(
            "The database is already in use, and a restore replaces nothing. Restore into a new "
            "folder with --workspace DIR or, with PostgreSQL, into a new database."
        )
