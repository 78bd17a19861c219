"""The list of exports and backups, from which an erasure's receipt says where data live on."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, delete, func, insert, select, update

from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.schema import copies, participants

Kind = Literal["export", "ID map", "backup"]

_LAST_PARTICIPANT = select(func.coalesce(func.max(participants.c.id), 0)).scalar_subquery()


@dataclass(frozen=True)
class Copy:
    kind: Kind
    study: str | None  # None for all studies.
    place: str
    made_at: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@contextmanager
def listing_copy(
    store: Store, kind: Kind, place: Path | str, study: str | None = None
) -> Iterator[None]:
    """List the copy that the block makes. It is listed first, so no erasure meanwhile misses it."""
    with store.writing() as db:
        row = copies.c.id == add_copy(db, Copy(kind, study, str(place), now_ms()))
    try:
        yield
    except BaseException:
        with store.writing() as db:
            db.execute(delete(copies).where(row))
        raise
    with store.writing() as db:
        db.execute(update(copies).where(row).values(last_participant_id=_LAST_PARTICIPANT))


def add_copy(db: Connection, copy: Copy) -> int:
    return int(db.execute(insert(copies).returning(copies.c.id), vars(copy)).scalar_one())


def close_open_copies(db: Connection) -> None:
    """Note that the copies being made can hold nobody who enrols from now on."""
    being_made = copies.c.last_participant_id.is_(None)
    db.execute(update(copies).where(being_made).values(last_participant_id=_LAST_PARTICIPANT))


def copies_holding(db: Connection, rows: Mapping[str, int]) -> list[Copy]:
    """The copies made since a person enrolled. `rows` has their row's number in each study."""
    found = []
    for copy in db.execute(select(copies).order_by(copies.c.id)):
        numbers = [number for study, number in rows.items() if copy.study in (None, study)]
        last = copy.last_participant_id
        if any(last is None or number <= last for number in numbers):
            found.append(Copy(copy.kind, copy.study, copy.place, copy.made_at))
    return found
