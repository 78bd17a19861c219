"""Apply a workspace's history to a database that was just restored from an older backup."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter

from sqlalchemy import ColumnElement, Connection, Table, and_, insert, select, update
from sqlalchemy.exc import IntegrityError

from hunchlab.webapp.erasure import erase_rows
from hunchlab.webapp.store.copies import Copy, add_copy
from hunchlab.webapp.store.database import insert_if_new
from hunchlab.webapp.store.history import Fact, History
from hunchlab.webapp.store.participants import lock_by_pseudonym
from hunchlab.webapp.store.schema import copies, debts, erased_identities, participants, payments
from hunchlab.webapp.withdrawal import withdraw_run

person = participants.c
_RUN = ("study", "identity", "consented_at")
_ATTEMPT = ("study", "identity", "part", "attempt")
_debt_key, _attempt_key = itemgetter("study", "identity"), itemgetter(*_ATTEMPT)
# How far on each state of a payment is.
_PROGRESS = {"sending": 0, "accepted": 1, "exported": 1, "written_off": 1, "paid": 2, "void": 2}


@dataclass(frozen=True)
class Replayed:
    erasures: int
    withdrawals: int
    payees: int
    has_conflicts: bool  # Whether the history has payments that the backup contradicts.


def replay(db: Connection, history: History) -> Replayed:
    """Make each change that the database lacks, and count them."""
    facts = history.facts
    withdrawals = sum(_withdraw(db, run) for run in facts["withdrawal"])
    erased = set(db.scalars(select(erased_identities.c.identity)))
    later = {fact["identity"]: fact for fact in facts["erasure"] if fact["identity"] not in erased}
    for fact in later.values():
        erase_rows(db, fact["identity"], now=fact["erased_at"])
    for run in facts["return"]:
        unmarked = update(participants).where(_is(participants, run, _RUN))
        db.execute(unmarked.values(returned_at=run["returned_at"]))
    _list_copies(db, facts["copy"])
    owed = {_debt_key(debt): debt for debt in facts["debt"]}
    fits = [_pay(db, owed[key], *steps) for key, steps in _lacking(db, facts["payment"]).items()]
    return Replayed(len(later), withdrawals, sum(fits), has_conflicts=not all(fits))


def _withdraw(db: Connection, run: Fact) -> bool:
    remaining = select(person.participant).where(person.stage != "withdrawn")
    pseudonym = db.scalar(remaining.where(_is(participants, run, _RUN)))
    if participant := pseudonym and lock_by_pseudonym(db, pseudonym):
        withdraw_run(db, participant)
    return bool(participant)


def _list_copies(db: Connection, facts: list[Fact]) -> None:
    rows = db.execute(select(*copies.c["kind", "study", "place", "made_at"]))
    lacking = {Copy(**fact) for fact in facts} - {Copy(*row) for row in rows}
    for copy in sorted(lacking, key=lambda copy: copy.made_at):
        add_copy(db, copy)


def _lacking(
    db: Connection, facts: list[Fact]
) -> dict[tuple[str, str], tuple[list[Fact], list[Fact]]]:
    """For each debt, the attempts that have moved on since the backup, and the new ones."""
    stored = {_attempt_key(row): row for row in db.execute(select(payments)).mappings()}
    in_order = sorted(facts, key=lambda fact: _PROGRESS[fact["state"]])
    latest = {(_attempt_key(fact), fact["started_at"]): fact for fact in in_order}
    lacking: dict[tuple[str, str], tuple[list[Fact], list[Fact]]] = defaultdict(lambda: ([], []))
    for (key, started_at), fact in latest.items():
        row = stored.get(key)
        if row is None or row["started_at"] != started_at:
            lacking[_debt_key(fact)][1].append(fact)
        elif _PROGRESS[row["state"]] < _PROGRESS[fact["state"]]:
            lacking[_debt_key(fact)][0].append(fact)
    return lacking


def _pay(db: Connection, debt: Fact, moved: list[Fact], new: list[Fact]) -> bool:
    """Whether the ledger accepted these. The debt comes back too, if it arose after the backup."""
    try:
        with db.begin_nested():
            insert_if_new(db, debts, **debt)
            for fact in moved:
                change = update(payments).where(_is(payments, fact, _ATTEMPT))
                db.execute(change.values(state=fact["state"], changed_at=fact["changed_at"]))
            for fact in new:
                db.execute(insert(payments), fact)
    except IntegrityError:
        return False
    return True


def _is(table: Table, fact: Fact, key: Iterable[str]) -> ColumnElement[bool]:
    return and_(*(table.c[name] == fact[name] for name in key))
