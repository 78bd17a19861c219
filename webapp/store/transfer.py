"""Copy a whole database, within or between SQLite and PostgreSQL."""

from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Column, Connection, MetaData, Table, event, func, select, text

from hunchlab.progress import Progress
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.formats import VERSION_TABLE, upgrade

ROWS_AT_ONCE = 2000


def open_file(path: Path) -> Store:
    """The SQLite database in a file, as it is. A new file is readable by its owner only."""
    return Store(f"sqlite:///{path}")


def snapshot(store: Store, format: str, path: Path, progress: Progress) -> None:
    """Write the database, which has that format, to a new SQLite file. It holds up no writer."""
    if store.is_sqlite:
        path.touch(mode=0o600)
        with store.engine.connect() as db:
            db.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    with store.reading() as source, open_file(path) as copy, copy.writing() as target:
        upgrade(target, format)
        copy_rows(source, target, reflect_tables(target), progress)


def reflect_tables(db: Connection) -> list[Table]:
    """The tables as they are, in whatever format, each after those that it refers to."""
    found = MetaData()
    event.listen(found, "column_reflect", _keep_null_apart)
    found.reflect(db)
    return [table for table in found.sorted_tables if table.name != VERSION_TABLE]


def copy_rows(
    source: Connection, target: Connection, tables: list[Table], progress: Progress
) -> None:
    """Copy these tables into empty ones, so that numbering goes on where it left off."""
    done, total = 0, sum(count_rows(source, table) for table in tables)
    for table in tables:
        query = select(table).order_by(*table.primary_key)
        for rows in source.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).partitions():
            names = rows[0]._fields
            target.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
            done += len(rows)
            progress(done, total)
        key = table.autoincrement_column
        if key is not None and (last := _last_number(source, key)):
            _set_last_number(target, key, last)


def count_rows(db: Connection, table: Table) -> int:
    return db.execute(select(func.count()).select_from(table)).scalar_one()


def _keep_null_apart(_inspector: object, _table: Table, column: dict[str, Any]) -> None:
    # Otherwise a missing value would be copied as JSON's `null`.
    if isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=True)


def _last_number(db: Connection, key: Column[int]) -> int | None:
    """The highest key ever given out, whose row may have been erased since."""
    last: int | None
    if db.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(key.table.name, key.name)
        last = db.scalar(select(func.pg_sequence_last_value(sequence)))
    else:
        counted = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        last = db.scalar(counted, {"name": key.table.name}) or db.scalar(select(func.max(key)))
    return last


def _set_last_number(db: Connection, key: Column[int], last: int) -> None:
    if db.dialect.name == "postgresql":
        db.execute(select(func.setval(func.pg_get_serial_sequence(key.table.name, key.name), last)))
        return
    values = {"name": key.table.name, "last": last}
    db.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
    db.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
