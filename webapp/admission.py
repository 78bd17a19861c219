"""Who may enter a study. The page asks before consent, and enrolment asks again under a lock."""

from functools import lru_cache

from sqlalchemy import Connection, bindparam, select

from hunchlab.webapp.editions import Edition
from hunchlab.webapp.refusals import Refusal
from hunchlab.webapp.signing import Ticket
from hunchlab.webapp.site import Site
from hunchlab.webapp.store.controls import Controls
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import debts, erased_identities, participants
from hunchlab.webapp.store.slots import count_places_taken

_HISTORY = select(*participants.c["study", "version", "stage", "started_at"]).where(
    participants.c.identity == bindparam("identity")
)
_ERASED = select(erased_identities).where(erased_identities.c.identity == bindparam("identity"))
_EARNED = select(debts.c.identity).where(
    debts.c.study == bindparam("study"), debts.c.identity == bindparam("identity")
)


def is_enrolled(db: Connection, ticket: Ticket) -> bool:
    history = fetch(db, _HISTORY, {"identity": ticket.identity})
    return any(study == ticket.study for study, *_ in history)


def has_anonymous_people(db: Connection, study: str) -> bool:
    anonymous = select(participants.c.id).filter_by(study=study, kind="person", recruiter_id=None)
    return db.scalar(anonymous.limit(1)) is not None


def admit(
    site: Site, db: Connection, ticket: Ticket, current: Edition | None, controls: Controls
) -> None:
    """Raise a `Refusal` unless this newcomer may enrol in `current`, the study as it is now."""
    if current is None:
        raise Refusal("no_study")
    if fetch(db, _ERASED, {"identity": ticket.identity}):
        raise Refusal("took_part")
    if ticket.kind != "person":
        return
    # A restore can lose someone's run and keep their pay, which a second run would not add to.
    if fetch(db, _EARNED, {"study": ticket.study, "identity": ticket.identity}):
        raise Refusal("took_part")
    if _has_met_its_questions(site, db, ticket, current):
        raise Refusal("took_part")
    if controls.paused:
        raise Refusal("paused")
    if controls.cap is not None:
        idle_since = site.now() - site.workspace.settings.dropout_ms
        if count_places_taken(db, ticket.study, idle_since=idle_since) >= controls.cap:
            raise Refusal("full")


def _has_met_its_questions(site: Site, db: Connection, ticket: Ticket, edition: Edition) -> bool:
    return any(
        _overlap(edition, site.catalog.edition(db, study, version))
        for study, version, stage, started_at in fetch(db, _HISTORY, {"identity": ticket.identity})
        # Someone who left at the check saw no question. Someone still at it is about to.
        if started_at is not None or stage == "check"
        if study not in edition.study.recruitment.allow_previous
    )


@lru_cache(maxsize=256)
def _overlap(edition: Edition, other: Edition) -> bool:
    return edition.study.overlaps(other.study)
