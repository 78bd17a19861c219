"""The list of exports, reports and backups, for erasure receipts."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast
from urllib.parse import quote, unquote

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.history import history_folder, record
from hunchlab.webapp.store.schema import copies, participants
from hunchlab.webapp.workspace import HISTORY_FOLDER

Kind = Literal["export", "ID map", "backup", "report", "pay list"]

_UNLISTED = "unlisted"
_NAME_BYTES = 255

_LAST_PARTICIPANT = select(func.coalesce(func.max(participants.c.id), 0)).scalar_subquery()

log = logging.getLogger(__name__)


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
    store: Store, workspace: Path, kind: Kind, place: Path | str, study: str | None = None
) -> Iterator[None]:
    """List the copy that the block makes. It is listed first, so no erasure meanwhile misses it.

    A database that cannot be written does not stop the copy, which is then needed most.
    """
    copy = Copy(kind, study, str(place), now_ms())
    try:
        with store.writing() as db:
            row = copies.c.id == add_copy(db, copy)
    except DBAPIError as error:
        cause = error.orig
    else:
        try:
            yield
        except BaseException:
            with suppress(DBAPIError), store.writing() as db:
                db.execute(delete(copies).where(row))
            raise
        # If this fails, the copy is on more receipts than it need be.
        with suppress(DBAPIError), store.writing() as db:
            db.execute(update(copies).where(row).values(last_participant_id=_LAST_PARTICIPANT))
        record(store, workspace, "copy")
        return
    yield
    note_unlisted(workspace, copy, cause)


def add_copy(db: Connection, copy: Copy, *, last_participant_id: int | None = None) -> int:
    values = vars(copy) | {"last_participant_id": last_participant_id}
    return int(db.execute(insert(copies).returning(copies.c.id), values).scalar_one())


def note_unlisted(workspace: Path, copy: Copy, cause: BaseException | None) -> None:
    """Keep a copy that the database could not take in a file's name, which needs no free block."""
    name = ",".join([_UNLISTED, str(copy.made_at), copy.kind, copy.study or "", ""])
    place = copy.place
    while place and len(name + quote(place, safe="")) > _NAME_BYTES:
        place = "..." + place[4:] if len(place) > 4 else ""
    try:
        (history_folder(workspace) / (name + quote(place, safe=""))).touch()
    except OSError:
        log.warning("No erasure receipt will name %s, so note it yourself: %s", copy.place, cause)


def list_unlisted(store: Store, workspace: Path) -> None:
    """Move into the database the copies that `note_unlisted` kept."""
    for path in sorted((workspace / HISTORY_FOLDER).glob(f"{_UNLISTED},*")):
        _, made_at, kind, study, place = path.name.split(",")
        copy = Copy(cast(Kind, kind), study or None, unquote(place), int(made_at))
        with store.writing() as db:
            add_copy(db, copy, last_participant_id=db.scalar(select(_LAST_PARTICIPANT)))
        path.unlink(missing_ok=True)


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
