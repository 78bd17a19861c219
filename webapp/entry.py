"""From an entry link to an enrolled participant."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from random import Random

from sqlalchemy import Connection

from hunchlab.webapp.admission import admit, is_enrolled
from hunchlab.webapp.editions import Edition
from hunchlab.webapp.protocol import Boot, Entering, Exit, Failure, Kind
from hunchlab.webapp.recruiters.interface import Entry
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.signing import Ticket
from hunchlab.webapp.site import Site
from hunchlab.webapp.standing import Standing, random_letters, read_standing, storage_key
from hunchlab.webapp.store.controls import read_controls
from hunchlab.webapp.store.participants import (
    Participant,
    add_participant,
    change_participant,
    lock_by_identity,
)
from hunchlab.webapp.store.slots import UNDER_WAY, Pool, fill_vacancy, find_vacancy

_KINDS: dict[str | None, Kind] = {None: "person", "preview": "preview", "bot": "bot"}
_PREVIEW_CHOICES = ("slot", "condition")
_PSEUDONYM_PREFIXES = {"person": "p", "preview": "preview", "bot": "bot"}


def open_link(site: Site, name: str, query: Mapping[str, str]) -> Boot:
    """The page's data. Nothing about the visitor is stored, and no slot is taken."""
    current = site.catalog.current(name)
    # Those who began a study can still reload it, and see their code, once its file is gone.
    edition = current or site.catalog.last_served(name)
    if edition is None:
        raise Refusal("no_study")
    ticket = _issue_ticket(site, edition, query)
    with site.store.reading() as db:
        enrolled = ticket.recruiter_id is not None and is_enrolled(db, ticket)
        refusal = None if enrolled else _refusal_for_page(site, db, ticket, current)
    declined = Exit()
    if ticket.kind == "person":
        entry = Entry(ticket.recruiter_id, ticket.recruiter_details)
        declined = site.recruiters[ticket.recruiter].exit(edition.study, entry, "declined", None)
    return Boot(
        name=name,
        kind=ticket.kind,
        ticket=site.signatures.sign_ticket(ticket),
        key=storage_key(name, ticket.identity),
        anonymous=ticket.recruiter_id is None,
        enrolled=enrolled,
        study=edition.view,
        declined=declined,
        refusal=refusal,
        study_file=edition.file_for_bots if ticket.kind == "bot" else None,
    )


def consent(site: Site, body: Entering) -> Standing:
    """Enrol the ticket's holder in the version that they read, or reopen their run."""
    ticket = site.signatures.read_ticket(body.ticket)
    current = site.catalog.current(ticket.study)
    with site.store.enrolling() as db:
        if participant := lock_by_identity(db, ticket.study, ticket.identity):
            participant = _reopen(site, db, participant, ticket, body.tab)
            return read_standing(site, db, participant, body.tab, is_returning=True)
        return read_standing(site, db, _enrol(site, db, current, ticket, body.tab), body.tab)


def resume(site: Site, body: Entering) -> Standing:
    """Hand the run to this tab."""
    ticket = site.signatures.read_ticket(body.ticket)
    with site.store.writing() as db:
        participant = lock_by_identity(db, ticket.study, ticket.identity)
        if participant is None:
            raise Refusal("not_enrolled")
        participant = _reopen(site, db, participant, ticket, body.tab)
        return read_standing(site, db, participant, body.tab, is_returning=True)


def _refusal_for_page(
    site: Site, db: Connection, ticket: Ticket, current: Edition | None
) -> Failure | None:
    try:
        admit(site, db, ticket, current, read_controls(db, ticket.study))
    except Refusal as refusal:
        if ticket.recruiter_id is not None:
            raise
        # Only the browser knows whether this is someone under way who has reloaded.
        return refusal.failure
    return None


def _issue_ticket(site: Site, edition: Edition, query: Mapping[str, str]) -> Ticket:
    kind = _KINDS.get(query.get("as"))
    if kind is None:
        # A mistyped preview must not become a person in the data.
        raise Refusal("malformed", "In this link, `as` must be `preview` or `bot`.")
    if kind != "person":
        ticket = Ticket(edition.name, edition.version, kind, secrets.token_hex(16), "link")
        if kind == "bot":
            return ticket
        return replace(ticket, slot=_asked_slot(query), condition=_asked_condition(edition, query))
    service = edition.study.recruitment.service
    entry = site.recruiters[service].identify(edition.study, query)
    identity = secrets.token_hex(16)
    if entry.recruiter_id is not None:
        identity = site.signatures.identity(service, entry.recruiter_id)
    return Ticket(
        edition.name, edition.version, kind, identity, service, entry.recruiter_id, entry.details
    )


def _asked_slot(query: Mapping[str, str]) -> int | None:
    text = query.get("slot")
    if text is not None and not (text.isdecimal() and len(text) <= 6):
        raise Refusal("malformed", "In this link, `slot` must be a number from 0 to 999999.")
    return None if text is None else int(text)


def _asked_condition(edition: Edition, query: Mapping[str, str]) -> str | None:
    condition = query.get("condition")
    if condition is not None and condition not in edition.study.conditions:
        raise Refusal("malformed", "In this link, `condition` names none of the study's.")
    return condition


def _enrol(
    site: Site, db: Connection, current: Edition | None, ticket: Ticket, tab: str
) -> Participant:
    controls = read_controls(db, ticket.study)
    admit(site, db, ticket, current, controls)
    edition = site.catalog.edition(db, ticket.study, ticket.version)
    now, dropout_ms = site.now(), site.workspace.settings.dropout_ms
    pool = Pool(ticket.study, ticket.version, ticket.kind)
    vacancy = find_vacancy(db, pool, now=now, dropout_ms=dropout_ms)
    slot = vacancy.slot if ticket.slot is None else ticket.slot
    # A bot's order follows from its slot, so that a seeded run of bots can be repeated.
    rng = Random() if ticket.kind == "person" else Random(f"{ticket.version}/{slot}")
    has_check = bool(edition.check_answers)
    participant = add_participant(
        db,
        **{name: value for name, value in vars(ticket).items() if name not in _PREVIEW_CHOICES},
        slot=slot,
        participant=f"{_PSEUDONYM_PREFIXES[ticket.kind]}-{random_letters(12).lower()}",
        plan_hash=controls.plan_hash,
        timeline=edition.draw_timeline(slot, rng, ticket.condition),
        stage="check" if has_check else "trials",
        check_attempts=0,
        tab=tab,
        resumes=0,
        currency=edition.study.pay.currency,
        base_cents=0,
        bonus_cents=0,
        flags="",
        consented_at=now,
        started_at=None if has_check else now,
        last_seen_at=now,
    )
    if ticket.slot is None:
        fill_vacancy(db, vacancy, participant.id, free_at=now + dropout_ms)
    return participant


def _reopen(
    site: Site, db: Connection, participant: Participant, ticket: Ticket, tab: str
) -> Participant:
    if participant.recruiter_details != ticket.recruiter_details:
        # Someone who took the job again must hand in the newer assignment, even after finishing.
        details = ticket.recruiter_details
        participant = change_participant(db, participant, recruiter_details=details)
    if participant.stage not in UNDER_WAY or participant.tab == tab:
        return participant
    return change_participant(
        db,
        participant,
        tab=tab,
        resumes=participant.resumes + 1,
        last_seen_at=site.now(),
    )
