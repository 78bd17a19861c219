"""A backup is one SQLite file: the database, and a table of the workspace's own files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from sqlalchemy import Column, Connection, LargeBinary, MetaData, Table, Text, inspect, select
from sqlalchemy.exc import DBAPIError

from hunchlab.experiments.errors import HunchlabError
from hunchlab.experiments.frozen import PLANS_FOLDER
from hunchlab.experiments.loading import STUDIES_FOLDER
from hunchlab.experiments.progress import Progress, no_progress
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.formats import FORMATS, read_format, upgrade
from hunchlab.webapp.store.transfer import open_file, snapshot
from hunchlab.webapp.workspace import SECRETS_FILE

KEPT_FILES = ("*.toml", ".gitignore", f"{STUDIES_FOLDER}/**/*", f"{PLANS_FOLDER}/**/*")

_FILES = Table(
    "workspace_files",
    MetaData(),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class Backup:
    db: Connection  # In the current format.
    files: dict[str, bytes]  # By their paths in the workspace.


def write_backup(
    store: Store,
    format: str,
    workspace: Path,
    path: Path,
    progress: Progress = no_progress,
) -> None:
    """Write the file, which appears only once it is whole, checked and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        draft = Path(scratch).resolve() / "backup.db"
        try:
            snapshot(store, format, draft, progress)
            with open_file(draft) as copy, copy.writing() as db:
                _FILES.create(db)
                db.execute(_FILES.insert(), _read_files(workspace))
                _require_sound(db, path)
        except DBAPIError as error:
            raise HunchlabError(f"Cannot write the backup {path}: {error.orig}.") from None
        draft.replace(path)


@contextmanager
def read_backup(path: Path) -> Iterator[Backup]:
    """The backup's contents, brought up to date in a scratch copy that leaves `path` unchanged."""
    with (
        TemporaryDirectory(prefix="hunchlab-restore-") as scratch,
        open_file(Path(shutil.copyfile(path, Path(scratch) / "backup.db"))) as copy,
    ):
        try:
            with copy.writing() as db:
                files = _unpack(db, path)
        except DBAPIError as error:
            raise HunchlabError(f"{path} is not a readable backup: {error.orig}.") from None
        with copy.reading() as db:
            yield Backup(db, files)


def _read_files(workspace: Path) -> list[dict[str, str | bytes]]:
    found = sorted(path for pattern in KEPT_FILES for path in workspace.glob(pattern))
    return [
        {"path": path.relative_to(workspace).as_posix(), "content": path.read_bytes()}
        for path in found
        if path.is_file()
    ]


def _unpack(db: Connection, path: Path) -> dict[str, bytes]:
    _require_sound(db, path)
    has_files = read_format(db) and inspect(db).has_table(_FILES.name)
    files = {row.path: row.content for row in db.execute(select(_FILES))} if has_files else {}
    if SECRETS_FILE not in files:
        raise HunchlabError(f"{path} is not a backup. Give a file that `hunchlab backup` wrote.")
    if any(PurePath(name).anchor or ".." in PurePath(name).parts for name in files):
        raise HunchlabError(f"{path} names a file outside its workspace. Use another backup.")
    _FILES.drop(db)
    upgrade(db, FORMATS[-1])
    return files


def _require_sound(db: Connection, path: Path) -> None:
    if (verdict := db.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
        raise HunchlabError(f"The backup {path} is damaged: {verdict}")
