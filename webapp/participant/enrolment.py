"""Enrol a ticket's holder, or reopen their run."""

import hashlib
from random import Random

from sqlalchemy import Connection, delete

from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.participant.admission import admit, read_standing
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.ownership import returning_token
from hunchlab.webapp.participant.replies import RunState, random_letters, read_state
from hunchlab.webapp.protocol import Done, Entering
from hunchlab.webapp.signing import Ticket, Token
from hunchlab.webapp.store.participants import (
    Participant,
    add_participant,
    change_participant,
    lock_by_identity,
    stored_trials,
)
from hunchlab.webapp.store.schema import participants
from hunchlab.webapp.store.scrub import note_deletion
from hunchlab.webapp.store.slots import (
    UNDER_WAY,
    Pool,
    Vacancy,
    fill_vacancy,
    find_vacancy,
    release_slot,
)

_PREVIEW_CHOICES = ("slot", "condition")
_PSEUDONYM_PREFIXES = {"person": "p", "preview": "preview", "bot": "bot"}


def consent(context: Context, body: Entering) -> RunState:
    """Enrol the ticket's holder in the version that they read, or reopen their run."""
    ticket = context.signatures.read_ticket(body.ticket)
    current = context.catalog.current(ticket.study)
    with context.store.enrolling() as db:
        # Someone who is being erased is enrolled at first, and then has no row to lock.
        while (standing := read_standing(db, ticket)).is_enrolled:
            if participant := lock_by_identity(db, ticket.study, ticket.identity):
                return _reopen(context, db, participant, ticket, body)
        admit(context, db, ticket, current, standing)
        participant = _enrol(context, db, ticket, body.tab, standing.controls.plan_hash)
        return read_state(context, db, participant, Token(participant.participant, body.tab))


def decline(context: Context, body: Entering) -> Done:
    """Undo this tab's consent, which may have arrived although its reply did not."""
    ticket = context.signatures.read_ticket(body.ticket)
    with context.store.writing() as db:
        participant = lock_by_identity(db, ticket.study, ticket.identity)
        if participant and _has_only_consented(db, participant, body.tab):
            release_slot(db, participant.id)
            db.execute(delete(participants).where(participants.c.id == participant.id))
            note_deletion(db)
    return Done()


def resume(context: Context, body: Entering) -> RunState:
    """Hand the run to this tab."""
    ticket = context.signatures.read_ticket(body.ticket)
    with context.store.writing() as db:
        participant = lock_by_identity(db, ticket.study, ticket.identity)
        if participant is None:
            raise Refusal("not_enrolled")
        return _reopen(context, db, participant, ticket, body)


def _has_only_consented(db: Connection, participant: Participant, tab: str) -> bool:
    return (
        participant.stage in UNDER_WAY
        and participant.tab == tab
        and participant.resumes == participant.check_attempts == 0
        and not stored_trials(db, participant)
    )


def _enrol(
    context: Context, db: Connection, ticket: Ticket, tab: str, plan_hash: str | None
) -> Participant:
    served = context.catalog.version(db, ticket.study, ticket.version)
    now, dropout_ms = context.now(), context.workspace.settings.dropout_ms
    pool = Pool(ticket.study, ticket.version, ticket.kind)
    vacancy = find_vacancy(db, pool, now=now, dropout_ms=dropout_ms)
    slot = vacancy.slot if ticket.slot is None else ticket.slot
    slot = served.slot_with(served.study.main_factor, ticket.condition, near=slot)
    # A bot's order follows from its slot, so that a seeded run of bots can be repeated.
    rng = Random() if ticket.kind == "person" else Random(f"{ticket.version}/{slot}")
    has_check = bool(served.check_answers)
    participant = add_participant(
        db,
        **{name: value for name, value in vars(ticket).items() if name not in _PREVIEW_CHOICES},
        slot=slot,
        participant=_pseudonym(ticket, vacancy),
        plan_hash=plan_hash,
        timeline=served.draw_timeline(slot, rng, ticket.condition),
        stage="check" if has_check else "trials",
        check_attempts=0,
        tab=tab,
        resumes=0,
        currency=served.study.pay.currency,
        base_cents=0,
        bonus_cents=0,
        flags="",
        clock_origin=context.clock.origin(),
        consented_at=now,
        started_at=None if has_check else now,
        last_seen_at=now,
    )
    if ticket.slot is None:
        fill_vacancy(db, vacancy, participant.id, free_at=now + dropout_ms)
    return participant


def _pseudonym(ticket: Ticket, vacancy: Vacancy) -> str:
    name = random_letters(12).lower()
    if ticket.kind == "bot" and vacancy.is_new:
        # Resampling goes by pseudonym, so the same bots need the same ones to give the same report.
        place = f"{ticket.study}/{ticket.version}/{vacancy.slot}"
        name = hashlib.sha256(place.encode()).hexdigest()[:16]
    return f"{_PSEUDONYM_PREFIXES[ticket.kind]}-{name}"


def _reopen(
    context: Context, db: Connection, participant: Participant, ticket: Ticket, body: Entering
) -> RunState:
    token = returning_token(context.signatures, participant, body)
    if participant.recruiter_details != ticket.recruiter_details:
        # Someone who took the job again must hand in the newer assignment, even after finishing.
        details = ticket.recruiter_details
        participant = change_participant(db, participant, recruiter_details=details)
    if participant.stage in UNDER_WAY and participant.tab != body.tab:
        participant = change_participant(
            db,
            participant,
            tab=body.tab,
            resumes=participant.resumes + 1,
            last_seen_at=context.now(),
        )
    return read_state(context, db, participant, token, is_returning=True)
