"""Erase a person from every study, but for their keyed hash and the ledger's amounts."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, or_, select, union, update

from hunchlab.errors import HunchlabError
from hunchlab.experiments.schema.recruitment import SERVICE_NAMES
from hunchlab.webapp.data.redaction import DISTINCT_CHARS, mask
from hunchlab.webapp.payments.ledger import Unpaid, unpaid
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.copies import Copy, copies_holding, now_ms
from hunchlab.webapp.store.database import Store, insert_if_new, take_turn
from hunchlab.webapp.store.schema import debts, erased_identities, participants, payments, trials
from hunchlab.webapp.store.scrub import note_deletion
from hunchlab.webapp.store.slots import release_slot

person = participants.c


@dataclass(frozen=True)
class Participation:
    id: int
    study: str
    participant: str
    recruiter_id: str | None
    trials: int


@dataclass(frozen=True)
class Holdings:
    """All that the workspace holds on one person. It has no runs if they are already erased."""

    identity: str
    runs: list[Participation]
    unpaid: list[Unpaid]
    copies: list[Copy]


def find_person(db: Connection, signatures: Signatures, name: str) -> Holdings:
    """The one person whose recruiter ID, pseudonym or own completion code is `name`."""
    name = name.strip()
    hashes = [signatures.identity(service, name) for service in SERVICE_NAMES]
    is_named = or_(
        person.identity.in_(hashes),
        person.participant == name.lower(),
        person.completion_code == name.upper(),
    )
    rows = db.execute(select(*person["identity", "participant", "recruiter"]).where(is_named))
    found = {row.identity: f"{row.participant} ({SERVICE_NAMES[row.recruiter]})" for row in rows}
    if len(found) > 1:
        raise HunchlabError(
            f"More than one person has this ID: {', '.join(found.values())}. Nothing was erased. "
            "Give the pseudonym of the one that you mean."
        )
    # A restore loses the runs that came after its backup, but not their payments.
    remembered = (
        select(t.c.identity).where(t.c.identity.in_(hashes)) for t in (erased_identities, debts)
    )
    identity = next(iter(found), None) or db.scalar(union(*remembered).limit(1))
    if identity is None:
        raise HunchlabError(
            "Nobody here has this ID, pseudonym or completion code, so nothing was erased. "
            "`hunchlab export STUDY --format id-map --out DIR` lists everyone."
        )
    return _holdings(db, identity)


def erase_person(store: Store, identity: str) -> Holdings:
    """Delete the person's rows, and return what was held. Follow it with `scrub`."""
    with store.writing() as db:
        take_turn(db, "enrolment")  # So that they cannot be joining another study meanwhile.
        return erase_rows(db, identity, now=now_ms())


def erase_rows(db: Connection, identity: str, *, now: int) -> Holdings:
    """As `erase_person`, in a transaction during which nobody enrols."""
    db.execute(select(person.id).where(person.identity == identity).with_for_update())
    held = _holdings(db, identity)
    for run in held.runs:
        release_slot(db, run.id)
    db.execute(delete(participants).where(person.identity == identity))
    insert_if_new(db, erased_identities, identity=identity, erased_at=now)
    for recruiter_id in {run.recruiter_id for run in held.runs}:
        if recruiter_id and len(recruiter_id) >= DISTINCT_CHARS:
            _mask_in_others_text(db, recruiter_id)
    note_deletion(db)
    return held


def _holdings(db: Connection, identity: str) -> Holdings:
    stored = select(func.count()).where(trials.c.participant_id == person.id).scalar_subquery()
    query = select(*person["id", "study", "participant", "recruiter_id"], stored.label("trials"))
    rows = db.execute(query.where(person.identity == identity).order_by(person.id))
    runs = [Participation(**row) for row in rows.mappings()]
    copies = copies_holding(db, {run.study: run.id for run in runs})
    copies = sorted([*copies, *_pay_lists(db, identity)], key=lambda copy: copy.made_at)
    return Holdings(identity, runs, unpaid(db, identity), copies)


def _pay_lists(db: Connection, identity: str) -> list[Copy]:
    """Each list that names the person, paid or not. Of one without a path, the name is known."""
    place = func.coalesce(payments.c.place, payments.c.batch, "")
    query = select(payments.c.study, place, payments.c.started_at).distinct()
    rows = db.execute(query.where(payments.c.identity == identity, payments.c.route == "list"))
    return [Copy("pay list", *row) for row in rows]


def _mask_in_others_text(db: Connection, recruiter_id: str) -> None:
    """A friend may have typed the ID, or its owner may have, under an anonymous link."""
    for column in (person.gender, person.comments):
        # The search is left to Python, since SQLite folds the case of ASCII letters only.
        typed = db.execute(select(person.id, column).where(column.is_not(None)))
        for row, text in [(row, text) for row, text in typed if mask(text, [recruiter_id]) != text]:
            # Its writer may have withdrawn since it was read.
            unchanged = update(participants).where(person.id == row, column == text)
            db.execute(unchanged.values({column: mask(text, [recruiter_id])}))
