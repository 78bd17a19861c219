"""The pause, the cap and the frozen plan of each study."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select, update

from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import study_controls


@dataclass(frozen=True)
class Controls:
    """The pause and the cap stop new people only: never previews, bots or those under way."""

    paused: bool = False
    cap: int | None = None  # Counts people who have finished or are still active.
    plan_hash: str | None = None  # Recorded with each participant who enrols.


_PAUSED, *_OTHERS = (
    select(column).where(study_controls.c.study == bindparam("study")).scalar_subquery()
    for column in study_controls.c["paused", "cap", "plan_hash"]
)
# The fields of `Controls`, for any query with the parameter `study`. A study may have no row.
CONTROL_COLUMNS = func.coalesce(_PAUSED, False), *_OTHERS
_READ = select(*CONTROL_COLUMNS)


def read_controls(db: Connection, study: str) -> Controls:
    return Controls(*fetch(db, _READ, {"study": study})[0])


def set_controls(db: Connection, study: str, **changes: bool | int | str | None) -> None:
    """Change the named fields of `Controls`, and leave the others."""
    insert_if_new(db, study_controls, study=study, paused=False)
    db.execute(update(study_controls).where(study_controls.c.study == study).values(changes))
