"""Give each arrival the lowest free slot, which is what keeps the design's cells balanced."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, insert, or_, select, update

from hunchlab.webapp.store.prepared import change, fetch
from hunchlab.webapp.store.schema import participants, slots

UNDER_WAY = ("check", "trials")


@dataclass(frozen=True)
class Pool:
    """Those who are balanced together."""

    study: str
    version: str
    kind: str


def _in_pool() -> ColumnElement[bool]:
    # An UPDATE reserves the columns' own names for the values that it sets.
    return and_(*(slots.c[name] == bindparam(f"pool_{name}") for name in Pool.__annotations__))


def _pool_values(pool: Pool) -> dict[str, str]:
    return {f"pool_{name}": value for name, value in vars(pool).items()}


# `+ 0` keeps the planner on the expiry index: by slot, it would pass over everyone who finished.
_LOWEST_FREED = (
    select(func.min(slots.c.slot + 0))
    .select_from(slots.outerjoin(participants))
    .where(_in_pool(), slots.c.free_at <= bindparam("now"))
    .where(or_(participants.c.id.is_(None), participants.c.last_seen_at <= bindparam("idle_since")))
)
_HIGHEST = select(slots.c.slot).where(_in_pool()).order_by(slots.c.slot.desc()).limit(1)
_CANDIDATES = select(_LOWEST_FREED.scalar_subquery(), _HIGHEST.scalar_subquery())
_ADD = insert(slots)
_PASS_ON = update(slots).where(_in_pool(), slots.c.slot == bindparam("freed"))
_CHANGE_HELD = update(slots).where(slots.c.participant_id == bindparam("holder"))


@dataclass(frozen=True)
class Vacancy:
    pool: Pool
    slot: int
    is_new: bool


def find_vacancy(db: Connection, pool: Pool, *, now: int, dropout_ms: int) -> Vacancy:
    """The lowest slot that is unused, released or a drop-out's. Hold the enrolment lock."""
    times = {"now": now, "idle_since": now - dropout_ms}
    [(freed, highest)] = fetch(db, _CANDIDATES, _pool_values(pool) | times)
    if freed is not None:
        return Vacancy(pool, freed, is_new=False)
    return Vacancy(pool, 0 if highest is None else highest + 1, is_new=True)


def fill_vacancy(db: Connection, vacancy: Vacancy, participant_id: int, *, free_at: int) -> None:
    holder = {"participant_id": participant_id, "free_at": free_at}
    if vacancy.is_new:
        change(db, _ADD, vars(vacancy.pool) | holder | {"slot": vacancy.slot})
    else:
        change(db, _PASS_ON, _pool_values(vacancy.pool) | holder | {"freed": vacancy.slot})


def keep_slot(db: Connection, participant_id: int) -> None:
    """Make the slot this participant's for good, unless it has already been passed on."""
    change(db, _CHANGE_HELD, {"holder": participant_id, "free_at": None})


def release_slot(db: Connection, participant_id: int) -> None:
    change(db, _CHANGE_HELD, {"holder": participant_id, "participant_id": None, "free_at": 0})


def count_places_taken(db: Connection, study: str, *, idle_since: int) -> int:
    """People who have finished or are still active, in all versions, less those who returned."""
    person = participants.c
    active = and_(person.stage.in_(UNDER_WAY), person.last_seen_at > idle_since)
    return db.execute(
        select(func.count())
        .where(person.study == study, person.kind == "person", person.returned_at.is_(None))
        .where(or_(person.stage == "finished", active))
    ).scalar_one()
