"""Read an entry link, and give its visitor a ticket."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from hunchlab.experiments.languages.lexicon import Phrase
from hunchlab.webapp.errors import Refusal, faulty_link
from hunchlab.webapp.participant.admission import (
    Standing,
    admit,
    has_anonymous_people,
    read_standing,
)
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.participant.replies import storage_key
from hunchlab.webapp.protocol import Boot, Exit, Kind
from hunchlab.webapp.recruiters.interface import PARTICIPANT_ID, Entry, services_named
from hunchlab.webapp.signing import Ticket
from hunchlab.webapp.studies.versions import StudyVersion

_UNPAID_KINDS: dict[str, Kind] = {"preview": "preview", "bot": "bot"}
_UNREADABLE = ("bad_id", "unverified")


def open_link(
    context: Context, name: str, query: Mapping[str, str], *, is_from_own_machine: bool
) -> Boot:
    """The page's data. Nothing about the visitor is stored, and no slot is taken."""
    current = context.catalog.current(name)
    # Those who began a study can still reload it, and see their code, once its file is gone.
    served = current or context.catalog.last_served(name)
    if served is None or (served.is_draft and query.get("as") != "preview"):
        raise Refusal("no_study")
    if "as" in query:
        ticket = _unpaid_ticket(context, served, query, needs_signature=not is_from_own_machine)
        return _boot(context, served, ticket, current)
    try:
        ticket = _persons_ticket(context, served, query)
    except Refusal as refusal:
        if refusal.error in _UNREADABLE and _may_have_begun_without_id(context, name, query):
            return _boot_to_resume_only(served)
        raise
    return _boot(context, served, ticket, current)


def _boot(
    context: Context, served: StudyVersion, ticket: Ticket, current: StudyVersion | None
) -> Boot:
    with context.store.autocommitting() as db:
        standing = read_standing(db, ticket)
        enrolled = standing.is_enrolled
        refusal = None if enrolled else _refusal_for_page(context, db, ticket, current, standing)
    declined = Exit()
    if ticket.kind == "person":
        entry = Entry(ticket.recruiter_id, ticket.recruiter_details)
        declined = context.recruiters[ticket.recruiter].exit(served.study, entry, "declined", None)
    return Boot(
        name=served.name,
        kind=ticket.kind,
        ticket=context.signatures.sign_ticket(ticket),
        key=storage_key(served.name, ticket.identity),
        anonymous=ticket.recruiter_id is None,
        enrolled=enrolled,
        study=served.view,
        declined=declined,
        refusal=refusal.failure(served.study.lexicon) if refusal else None,
        study_file=served.file_for_bots if ticket.kind == "bot" else None,
    )


def _boot_to_resume_only(served: StudyVersion) -> Boot:
    """A page with no ticket, on which only a browser that kept an earlier one gets further."""
    return Boot(
        name=served.name,
        kind="person",
        ticket="",
        key="",
        anonymous=True,
        enrolled=False,
        study=served.view,
        declined=Exit(),
        refusal=faulty_link(Phrase("id_missing", id=PARTICIPANT_ID)).failure(served.study.lexicon),
    )


def _refusal_for_page(
    context: Context,
    db: Connection,
    ticket: Ticket,
    current: StudyVersion | None,
    standing: Standing,
) -> Refusal | None:
    try:
        admit(context, db, ticket, current, standing)
    except Refusal as refusal:
        if ticket.recruiter_id is not None:
            raise
        # Only the browser knows whether this is someone under way who has reloaded.
        return refusal
    return None


def _persons_ticket(context: Context, served: StudyVersion, query: Mapping[str, str]) -> Ticket:
    """From the study's service, unless the visitor enrolled through one that it used before."""
    in_use = served.study.recruitment.service
    for service in services_named(query):
        if service != in_use and (ticket := _enrolled_ticket(context, served, query, service)):
            return ticket
    return _ticket_through(context, served, query, in_use)


def _enrolled_ticket(
    context: Context, served: StudyVersion, query: Mapping[str, str], service: str
) -> Ticket | None:
    try:
        ticket = _ticket_through(context, served, query, service)
    except Refusal as refusal:
        if refusal.error in (*_UNREADABLE, "not_accepted"):
            return None
        raise
    with context.store.reading() as db:
        return ticket if read_standing(db, ticket).is_enrolled else None


def _ticket_through(
    context: Context, served: StudyVersion, query: Mapping[str, str], service: str
) -> Ticket:
    entry = context.recruiters[service].identify(served.study, query)
    identity = secrets.token_hex(16)
    if entry.recruiter_id is not None:
        identity = context.signatures.identity(service, entry.recruiter_id)
    return Ticket(
        served.name,
        served.version,
        "person",
        identity,
        service,
        entry.recruiter_id,
        entry.details,
    )


def _may_have_begun_without_id(context: Context, name: str, query: Mapping[str, str]) -> bool:
    if services_named(query):
        return False
    with context.store.reading() as db:
        return has_anonymous_people(db, name)


def _unpaid_ticket(
    context: Context, served: StudyVersion, query: Mapping[str, str], *, needs_signature: bool
) -> Ticket:
    kind = _UNPAID_KINDS.get(query["as"])
    if kind is None:
        # A mistyped preview must not become a person in the data.
        raise Refusal("malformed", "In this link, `as` must be `preview` or `bot`.")
    signature = query.get("signature", "")
    if needs_signature and not context.signatures.is_link_signature(served.name, signature):
        raise Refusal("unverified", Phrase("unsigned"))
    ticket = Ticket(served.name, served.version, kind, secrets.token_hex(16), "link")
    if kind == "bot":
        return ticket
    return replace(ticket, slot=_asked_slot(query), condition=_asked_condition(served, query))


def _asked_slot(query: Mapping[str, str]) -> int | None:
    text = query.get("slot")
    if text is not None and not (text.isdecimal() and len(text) <= 6):
        raise Refusal("malformed", "In this link, `slot` must be a number from 0 to 999999.")
    return None if text is None else int(text)


def _asked_condition(served: StudyVersion, query: Mapping[str, str]) -> str | None:
    condition = query.get("condition")
    if condition is not None and condition not in served.study.condition_names:
        raise Refusal("malformed", "In this link, `condition` names none of the study's.")
    return condition
