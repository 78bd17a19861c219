"""The pause, the cap and the frozen plan of each study."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, update

from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import study_controls


@dataclass(frozen=True)
class Controls:
    """The pause and the cap stop new people only: never previews, bots or those under way."""

    paused: bool = False
    cap: int | None = None  # Counts people who have finished or are still active.
    plan_hash: str | None = None  # Recorded with each participant who enrols.


_READ = select(*study_controls.c["paused", "cap", "plan_hash"]).where(
    study_controls.c.study == bindparam("study")
)


def read_controls(db: Connection, study: str) -> Controls:
    rows = fetch(db, _READ, {"study": study})
    return Controls(*rows[0]) if rows else Controls()


def set_controls(db: Connection, study: str, **changes: bool | int | str | None) -> None:
    """Change the named fields of `Controls`, and leave the others."""
    insert_if_new(db, study_controls, study=study, paused=False)
    db.execute(update(study_controls).where(study_controls.c.study == study).values(changes))
