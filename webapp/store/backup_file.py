"""A backup is one SQLite file, bare or zipped: the database, and the workspace's own files."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from sqlalchemy import Column, Connection, LargeBinary, MetaData, Table, Text, inspect, select
from sqlalchemy.exc import DBAPIError

from hunchlab.errors import HunchlabError
from hunchlab.experiments.loading import STUDIES_FOLDER
from hunchlab.experiments.preregistration import PLANS_FOLDER
from hunchlab.progress import Progress, no_progress
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.formats import FORMATS, read_format, upgrade
from hunchlab.webapp.store.transfer import open_file, snapshot
from hunchlab.webapp.workspace import SECRETS_FILE

KEPT_FILES = ("*.toml", ".gitignore", f"{STUDIES_FOLDER}/**/*", f"{PLANS_FOLDER}/**/*")

_DATABASE = "backup.db"
_ZIP_START = b"PK\x03\x04"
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
    digest: str


def write_backup(
    store: Store,
    format: str,
    workspace: Path,
    path: Path,
    progress: Progress = no_progress,
) -> str:
    """Write the file, which appears only once it is whole, checked and on disk.

    Returns a digest, by which the workspace can know the backup again.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".backup-") as scratch:
        draft = Path(scratch).resolve() / _DATABASE
        try:
            snapshot(store, format, draft, progress)
            with open_file(draft) as copy, copy.writing() as db:
                _FILES.create(db)
                db.execute(_FILES.insert(), _read_files(workspace))
                _require_sound(db, path)
        except DBAPIError as error:
            raise HunchlabError(f"Cannot write the backup {path}: {error.orig}.") from None
        digest = _digest(draft)
        (_zip(draft) if path.suffix.lower() == ".zip" else draft).replace(path)
    return digest


@contextmanager
def read_backup(path: Path) -> Iterator[Backup]:
    """The backup's contents, brought up to date in a scratch copy that leaves `path` unchanged."""
    with TemporaryDirectory(prefix="hunchlab-restore-") as scratch:
        database = _extract(path, Path(scratch))
        digest = _digest(database)
        with open_file(database) as copy:
            try:
                with copy.writing() as db:
                    files = _unpack(db, path)
            except DBAPIError as error:
                raise HunchlabError(f"{path} is not a readable backup: {error.orig}.") from None
            with copy.reading() as db:
                yield Backup(db, files, digest)


def is_backup(db: Connection) -> bool:
    return inspect(db).has_table(_FILES.name)


def _zip(database: Path) -> Path:
    path = database.with_suffix(".zip")
    path.touch(mode=0o600)
    with path.open("wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            archive.write(database, _DATABASE)
        file.flush()
        os.fsync(file.fileno())
    return path


def _extract(path: Path, folder: Path) -> Path:
    """A copy of the backup's SQLite file. Its first bytes tell its form: its name may not."""
    with path.open("rb") as file:
        if file.read(len(_ZIP_START)) != _ZIP_START:
            return Path(shutil.copyfile(path, folder / _DATABASE))
    try:
        with ZipFile(path) as archive:
            return Path(archive.extract(_DATABASE, folder))
    except KeyError:
        raise _not_a_backup(path) from None
    except (BadZipFile, zlib.error, RuntimeError) as error:
        raise HunchlabError(f"{path} is not a readable backup: {error}.") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _not_a_backup(path: Path) -> HunchlabError:
    return HunchlabError(f"{path} is not a backup. Give a file that `hunchlab backup` wrote.")


def _read_files(workspace: Path) -> list[dict[str, str | bytes]]:
    found = sorted(path for pattern in KEPT_FILES for path in workspace.glob(pattern))
    return [
        {"path": path.relative_to(workspace).as_posix(), "content": path.read_bytes()}
        for path in found
        if path.is_file()
    ]


def _unpack(db: Connection, path: Path) -> dict[str, bytes]:
    _require_sound(db, path)
    has_files = read_format(db) and is_backup(db)
    files = {row.path: row.content for row in db.execute(select(_FILES))} if has_files else {}
    if SECRETS_FILE not in files:
        raise _not_a_backup(path)
    if any(PurePath(name).anchor or ".." in PurePath(name).parts for name in files):
        raise HunchlabError(f"{path} names a file outside its workspace. Use another backup.")
    _FILES.drop(db)
    upgrade(db, FORMATS[-1])
    return files


def _require_sound(db: Connection, path: Path) -> None:
    if (verdict := db.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
        raise HunchlabError(f"The backup {path} is damaged: {verdict}")
