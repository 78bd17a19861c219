"""Who may enter a study. The page asks before consent, and enrolment asks again under a lock."""

from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, select

from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.signing import Ticket
from hunchlab.webapp.store.controls import CONTROL_COLUMNS, Controls
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import debts, erased_identities, participants
from hunchlab.webapp.store.slots import count_places_taken
from hunchlab.webapp.studies.versions import StudyVersion

_HISTORY = select(*participants.c["study", "version", "stage", "started_at"]).where(
    participants.c.identity == bindparam("identity")
)
_STANDING = select(
    _HISTORY.where(participants.c.study == bindparam("study")).exists(),
    exists().where(erased_identities.c.identity == bindparam("identity")),
    exists().where(debts.c.study == bindparam("study"), debts.c.identity == bindparam("identity")),
    _HISTORY.exists(),
    *CONTROL_COLUMNS,
)


class Standing(NamedTuple):
    """What the database holds on a ticket's holder and their study, read in one statement."""

    is_enrolled: bool
    is_erased: bool
    has_earned: bool
    has_history: bool
    controls: Controls


def read_standing(db: Connection, ticket: Ticket) -> Standing:
    who = {"study": ticket.study, "identity": ticket.identity}
    [(is_enrolled, is_erased, has_earned, has_history, *controls)] = fetch(db, _STANDING, who)
    return Standing(is_enrolled, is_erased, has_earned, has_history, Controls(*controls))


def has_anonymous_people(db: Connection, study: str) -> bool:
    anonymous = select(participants.c.id).filter_by(study=study, kind="person", recruiter_id=None)
    return db.scalar(anonymous.limit(1)) is not None


def admit(
    context: Context,
    db: Connection,
    ticket: Ticket,
    current: StudyVersion | None,
    standing: Standing,
) -> None:
    """Raise a `Refusal` unless this newcomer may enrol in `current`, the study as it is now."""
    if current is None:
        raise Refusal("full" if context.catalog.is_closed(ticket.study) else "no_study")
    context.follow_identity_key(db)
    if ticket.recruiter_id and ticket.identity != context.signatures.identity(
        ticket.recruiter, ticket.recruiter_id
    ):
        raise Refusal("bad_token")  # The page was opened before a restore changed the key.
    if standing.is_erased:
        raise Refusal("took_part")
    if ticket.kind != "person":
        return
    # A restore can lose someone's run and keep their pay, which a second run would not add to.
    if standing.has_earned:
        raise Refusal("took_part")
    if standing.has_history and _has_met_its_questions(context, db, ticket, current):
        raise Refusal("took_part")
    if standing.controls.paused:
        raise Refusal("paused")
    if (cap := standing.controls.cap) is not None:
        idle_since = context.now() - context.workspace.settings.dropout_ms
        if count_places_taken(db, ticket.study, idle_since=idle_since) >= cap:
            raise Refusal("full")


def _has_met_its_questions(
    context: Context, db: Connection, ticket: Ticket, served: StudyVersion
) -> bool:
    return any(
        _overlap(served, context.catalog.version(db, study, version))
        for study, version, stage, started_at in fetch(db, _HISTORY, {"identity": ticket.identity})
        # Someone who left at the check saw no question. Someone still at it is about to.
        if started_at is not None or stage == "check"
        if study not in served.study.recruitment.allow_previous
    )


@lru_cache(maxsize=256)
def _overlap(served: StudyVersion, other: StudyVersion) -> bool:
    return served.study.timeline.overlaps(other.study.timeline)
