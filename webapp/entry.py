"""Read an entry link, and give its visitor a ticket."""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection

from hunchlab.webapp.admission import admit, is_enrolled
from hunchlab.webapp.editions import Edition
from hunchlab.webapp.protocol import Boot, Exit, Failure, Kind
from hunchlab.webapp.recruiters.interface import Entry
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.signing import Ticket
from hunchlab.webapp.site import Site
from hunchlab.webapp.standing import storage_key
from hunchlab.webapp.store.controls import read_controls

_KINDS: dict[str | None, Kind] = {None: "person", "preview": "preview", "bot": "bot"}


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
