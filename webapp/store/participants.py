"""Read and change one participant's row."""

from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, bindparam, insert, select, update

from hunchlab.experiments.timeline import Trial
from hunchlab.webapp.protocol import Kind, Stage
from hunchlab.webapp.store.prepared import change, fetch
from hunchlab.webapp.store.schema import participants, trials


class Participant(NamedTuple):
    """The columns that decide what a request may do."""

    id: int
    participant: str
    study: str
    version: str
    kind: Kind
    identity: str
    recruiter: str
    recruiter_id: str | None
    recruiter_details: dict[str, str]
    slot: int
    stage: Stage
    check_attempts: int
    tab: str
    resumes: int
    begun: int | None
    base_cents: int
    bonus_cents: int
    completion_code: str | None
    clock_origin: str | None
    consented_at: int
    started_at: int | None
    finished_at: int | None


_FIELDS = Participant._fields
_LOCK = select(*participants.c[_FIELDS]).with_for_update()
_BY_PSEUDONYM = _LOCK.where(participants.c.participant == bindparam("participant"))
_WITH_TIMELINE = _BY_PSEUDONYM.add_columns(participants.c.timeline)
_BY_IDENTITY = _LOCK.where(
    participants.c.identity == bindparam("identity"), participants.c.study == bindparam("study")
)
_ADD = insert(participants).returning(*participants.c[_FIELDS])
_CHANGE = update(participants).where(participants.c.id == bindparam("row"))
_TIMELINE = select(participants.c.timeline).where(participants.c.id == bindparam("row"))
_ONE_TRIAL = _TIMELINE.with_only_columns(
    participants.c.timeline[bindparam("index", type_=JSON.JSONIntIndexType)]
)
_STORED = select(trials.c.trial).where(trials.c.participant_id == bindparam("row"))


def lock_by_pseudonym(db: Connection, participant: str) -> Participant | None:
    """The participant, whom no other transaction can change until this one ends."""
    rows = fetch(db, _BY_PSEUDONYM, {"participant": participant})
    return Participant(*rows[0]) if rows else None


def lock_with_timeline(db: Connection, participant: str) -> tuple[Participant, list[Trial]] | None:
    """`lock_by_pseudonym` and `assigned_trials` in one statement."""
    for *fields, timeline in fetch(db, _WITH_TIMELINE, {"participant": participant}):
        return Participant(*fields), [Trial(*trial) for trial in timeline]
    return None


def lock_by_identity(db: Connection, study: str, identity: str) -> Participant | None:
    rows = fetch(db, _BY_IDENTITY, {"identity": identity, "study": study})
    return Participant(*rows[0]) if rows else None


def add_participant(db: Connection, **values: Any) -> Participant:
    return Participant(*fetch(db, _ADD, values)[0])


def change_participant(db: Connection, participant: Participant, **values: Any) -> Participant:
    """The participant after setting the given columns."""
    change(db, _CHANGE, {"row": participant.id, **values})
    return Participant._make(map(values.get, _FIELDS, participant))


def assigned_trials(db: Connection, participant: Participant) -> list[Trial]:
    return [Trial(*fields) for fields in fetch(db, _TIMELINE, {"row": participant.id})[0][0]]


def assigned_trial(db: Connection, participant: Participant, number: int) -> Trial | None:
    """The database picks it out, so that a save does not decode the whole of a long timeline."""
    [(fields,)] = fetch(db, _ONE_TRIAL, {"row": participant.id, "index": number - 1})
    return Trial(*fields) if fields else None


def stored_trials(db: Connection, participant: Participant) -> list[int]:
    return sorted(number for (number,) in fetch(db, _STORED, {"row": participant.id}))
