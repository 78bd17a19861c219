"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Insert,
    Table,
    Text,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    select,
)

from hunchlab.errors import HunchlabError
from hunchlab.webapp.postgres import postgres_engine
from hunchlab.webapp.store.batches import SharedCommits
from hunchlab.webapp.store.prepared import change, fetch
from hunchlab.webapp.store.turns import Load, Turns
from hunchlab.webapp.store.write_lock import write_lock

LOCK_WAIT_S = 10

_LOCK = select(func.pg_advisory_xact_lock(func.hashtext(bindparam("name", type_=Text))))


class Store:
    """A database. Leaving `writing()` without an error means that the change is on disk.

    With `alone`, SQLite needs no room for the file through which connections share its journal,
    and allows only one connection.
    """

    def __init__(self, database_url: str, *, alone: bool = False) -> None:
        self.is_sqlite = database_url.startswith("sqlite:///")
        if self.is_sqlite:
            self.engine = _sqlite_engine(Path(database_url.removeprefix("sqlite:///")), alone)
        else:
            self.engine = postgres_engine(database_url, wait_s=LOCK_WAIT_S)
        self._commits = SharedCommits(self._shared_transaction, wait_s=LOCK_WAIT_S)
        self._turns = Turns(Load().is_busy)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection whose queries all see one snapshot, and hold up no writer."""
        with self.engine.connect() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def autocommitting(self) -> Iterator[Connection]:
        """A connection on which each statement stands alone. On SQLite, only read through it."""
        if self.is_sqlite:
            with self.engine.connect() as db:
                yield db
        else:
            with self._turns.taking(), self.engine.connect() as db:
                yield db.execution_options(isolation_level="AUTOCOMMIT")

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction. PostgreSQL runs several at once: use `FOR UPDATE` or `hold_lock`.

        Keep it short and do not nest it: on SQLite, participants' answers queue behind it.
        """
        return self._commits.writing() if self.is_sqlite else self._own_transaction()

    def enrolling(self) -> AbstractContextManager[Connection]:
        """A transaction that runs while no other enrolment does, in any study or process.

        On PostgreSQL, a rush of arrivals takes one connection, and leaves the rest for answers.
        """
        return self._commits.writing()

    @contextmanager
    def _own_transaction(self) -> Iterator[Connection]:
        with self._turns.taking(), self.engine.begin() as db:
            yield db

    @contextmanager
    def _shared_transaction(self) -> Iterator[Connection]:
        if self.is_sqlite:
            with self.write_lock(), self.engine.connect() as db:
                db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
        else:
            with self.engine.connect() as db:
                hold_lock(db, "enrolment")
                yield db

    def write_lock(self) -> AbstractContextManager[None]:
        """What `writing()` holds on SQLite. Hold it for any other write, or a checkpoint."""
        return write_lock(Path(str(self.engine.url.database)), wait_s=LOCK_WAIT_S)

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        self.close()
        if isinstance(error, exc.OperationalError):  # Such as a full disk or a lost connection.
            raise HunchlabError(f"The database failed: {error.orig}.") from error


def hold_lock(db: Connection, name: str) -> None:
    """Wait for the lock `name`, which all processes share, and hold it until the commit."""
    if db.dialect.name == "postgresql":  # SQLite has one writer at a time anyway.
        fetch(db, _LOCK, {"name": f"hunchlab {name}"})


def insert_if_new(db: Connection, table: Table, **values: Any) -> bool:
    """Whether a row was inserted, which it is not if its key is taken."""
    return change(db, _insert_if_new(db.dialect.name, table), values) == 1


@cache
def _insert_if_new(dialect: str, table: Table) -> Insert:
    statement: Insert = (
        import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()
    )
    return statement


def _sqlite_engine(path: Path, alone: bool) -> Engine:
    if not path.exists():
        path.touch(mode=0o600)  # SQLite gives its journal the same permissions.
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": LOCK_WAIT_S, "isolation_level": None},
        max_overflow=-1,
        pool_size=16,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    if alone:
        event.listen(engine, "connect", _lock_sqlite)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _lock_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    give_up = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Processes that open a new file together collide here, and SQLite does not wait.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.02)
    # Without `fullfsync`, macOS reports a write as done while it is still in the drive's cache.
    for pragma in (
        "synchronous = FULL",
        "fullfsync = ON",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
