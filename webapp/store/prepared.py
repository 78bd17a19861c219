"""Run the statements that every participant causes, at the cost of SQLite alone.

SQLite takes a few microseconds over each, and SQLAlchemy's execution layer several times that. So
SQLAlchemy writes the SQL once, and it then goes straight to the driver. On PostgreSQL the round
trip is what costs, and the statements take the ordinary way.

Pass only statements that are built once, with no column defaults and no expanding `IN`.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect, Insert, Select, TextClause, Update, exc

Statement = Select[*tuple[Any, ...]] | Insert | Update | TextClause
Conversions = list[tuple[int, Callable[[Any], Any]]]


def fetch(
    db: Connection, statement: Statement, values: Mapping[str, Any]
) -> Sequence[Sequence[Any]]:
    """The statement's rows, as plain sequences."""
    if db.dialect.name != "sqlite":
        return db.execute(statement, values).all()
    prepared = _prepare(db.dialect, statement, tuple(values))
    rows, _ = _run(db, prepared, values)
    return [_converted(list(row), prepared.decoders) for row in rows]


def change(db: Connection, statement: Statement, values: Mapping[str, Any]) -> int:
    """The number of rows that the statement changed."""
    if db.dialect.name != "sqlite":
        return db.execute(statement, values).rowcount
    return _run(db, _prepare(db.dialect, statement, tuple(values)), values)[1]


@dataclass(frozen=True)
class _Prepared:
    sql: str
    names: list[str]
    constants: dict[str, Any]
    encoders: Conversions
    decoders: Conversions


@lru_cache(maxsize=256)
def _prepare(dialect: Dialect, statement: Statement, given: tuple[str, ...]) -> _Prepared:
    compiled = statement.compile(dialect=dialect, column_keys=list(given))
    names = compiled.positiontup or []
    binds = [compiled.binds[name] for name in names]
    columns = getattr(statement, "exported_columns", ())
    encoders = [bind.type.dialect_impl(dialect).bind_processor(dialect) for bind in binds]
    decoders = [c.type.dialect_impl(dialect).result_processor(dialect, None) for c in columns]
    return _Prepared(
        sql=compiled.string,
        names=names,
        constants={
            n: bind.value for n, bind in zip(names, binds, strict=True) if not bind.required
        },
        encoders=[(place, encode) for place, encode in enumerate(encoders) if encode],
        decoders=[(place, decode) for place, decode in enumerate(decoders) if decode],
    )


def _run(db: Connection, prepared: _Prepared, values: Mapping[str, Any]) -> tuple[list[Any], int]:
    if prepared.constants:
        values = {**prepared.constants, **values}
    parameters = _converted([values[name] for name in prepared.names], prepared.encoders)
    driver: Any = db.connection.dbapi_connection
    try:
        cursor = driver.execute(prepared.sql, parameters)
        return cursor.fetchall(), cursor.rowcount
    except sqlite3.Error as error:
        raise exc.DBAPIError.instance(prepared.sql, None, error, sqlite3.Error) from error


def _converted(values: list[Any], conversions: Conversions) -> list[Any]:
    for place, convert in conversions:
        values[place] = convert(values[place])
    return values
