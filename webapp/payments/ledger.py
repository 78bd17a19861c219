"""The record of debts and payments.

A debt is the receipt that a person saw, and is written in the transaction that finishes their run.
It is paid in parts, and each attempt to pay a part is a row that is stored before any money moves:

    sending ──> accepted ──> paid          exported ──> paid          written_off
       └───────────┴───────> void              └──────> void               └────> void

`sending` means that the outcome is unknown, and `accepted` that the recruiter has queued it. An
attempt becomes `void` only when the recruiter is known not to have acted, or on a person's order.
What was paid without us starts as `paid`.

The database itself refuses any other move, a second attempt at a part while one is not void,
payments that add up to more than the debt, and any deletion or change of an amount.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    case,
    exists,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from hunchlab.errors import HunchlabError
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.services.service import Service
from hunchlab.webapp.payments.holds import refuse_if_held
from hunchlab.webapp.store.database import hold_lock
from hunchlab.webapp.store.schema import debts, participants, payments

# `top_up` is base pay that the recruiter's reward fell short of, and `credit` is Sona's.
Part = Literal["base", "top_up", "bonus", "credit"]
Route = Literal["approval", "bonus", "list", "outside"]
State = Literal["sending", "accepted", "exported", "paid", "written_off", "void"]
PENDING = ("sending", "accepted", "exported")


class LedgerChanged(HunchlabError):
    def __init__(self) -> None:
        super().__init__(
            "Another `hunchlab pay` changed the ledger, so this one stopped. Nobody was paid "
            "twice. Run it again when the other has ended."
        )


@dataclass(frozen=True)
class Payment:
    """One attempt to pay one part of a debt."""

    study: str
    identity: str
    part: Part
    attempt: int
    cents: int
    route: Route
    state: State
    # Bonuses of the same amount that the person already had from elsewhere. A recruiter shows
    # bare amounts, so this payment has arrived only when it shows one more.
    lookalikes: int = 0
    batch: str | None = None
    started_at: int = 0
    place: str | None = None  # The path of its list.


@dataclass(frozen=True)
class Debt:
    """What one person earned. The last three fields are None once they are erased."""

    study: str
    identity: str
    recruiter: str
    currency: str
    base_cents: int
    bonus_cents: int
    participant: str | None = None
    recruiter_id: str | None = None
    completion_code: str | None = None
    payments: list[Payment] = field(default_factory=list)

    @property
    def service(self) -> type[Service]:
        return SERVICES[self.recruiter]

    def live(self, part: Part) -> Payment | None:
        return next((p for p in self.payments if p.part == part and p.state != "void"), None)

    def attempt(self, part: Part, cents: int, route: Route, state: State) -> Payment:
        """The next attempt at `part`. It cannot be stored if another process stores one first."""
        number = 1 + sum(payment.part == part for payment in self.payments)
        return Payment(self.study, self.identity, part, number, cents, route, state)


@dataclass(frozen=True)
class Balance:
    """A study's money in one currency. What was written off is in `earned_cents` alone."""

    currency: str
    people: int
    earned_cents: int
    paid_cents: int
    pending_cents: int
    owed_cents: int


@dataclass(frozen=True)
class Unpaid:
    study: str
    recruiter: str
    currency: str
    cents: int


_ADD_DEBT = insert(debts).from_select(
    ["study", "identity", "recruiter", "currency", "base_cents", "bonus_cents", "owed_at"],
    select(
        *participants.c[
            "study", "identity", "recruiter", "currency", "base_cents", "bonus_cents", "finished_at"
        ]
    ).where(
        participants.c.id == bindparam("row"),
        participants.c.kind == "person",
        # A restore can take someone who was paid back to the middle of their run.
        ~exists().where(
            debts.c.study == participants.c.study, debts.c.identity == participants.c.identity
        ),
    ),
)
_KEY = ("study", "identity", "part", "attempt", "state")
_MOVE = update(payments).where(*(payments.c[name] == bindparam(f"old_{name}") for name in _KEY))
_EARNED = debts.c.base_cents + debts.c.bonus_cents


def record_debt(db: Connection, participant_id: int) -> None:
    """Copy the receipt of someone who has just finished. Previews and bots are owed nothing."""
    db.execute(_ADD_DEBT, {"row": participant_id})


def read_debts(db: Connection, study: str, identity: str | None = None) -> list[Debt]:
    """A study's debts, or one person's, with their payments, in the order of finishing."""
    chosen = debts.c.study == study
    if identity is not None:
        chosen &= debts.c.identity == identity
    made = defaultdict(list)
    columns = payments.c[tuple(column.name for column in fields(Payment))]
    for row in db.execute(select(*columns).join(debts).where(chosen)):
        made[row.identity].append(Payment(*row))
    is_debtor = and_(participants.c.identity == debts.c.identity, participants.c.study == study)
    rows = db.execute(
        select(*debts.c["study", "identity", "recruiter", "currency", "base_cents", "bonus_cents"])
        .add_columns(*participants.c["participant", "recruiter_id", "completion_code"])
        .outerjoin_from(debts, participants, is_debtor)
        .where(chosen)
        .order_by(debts.c.owed_at, debts.c.identity)
    )
    return [Debt(**row, payments=made[row["identity"]]) for row in rows.mappings()]


def add(
    db: Connection, new: Iterable[Payment], *, now: int, replacing: Iterable[Payment] = ()
) -> list[Payment]:
    """Store all these attempts and void those that they replace, or raise `LedgerChanged`."""
    hold_lock(db, "ledger")
    added, replaced = [replace(payment, started_at=now) for payment in new], list(replacing)
    if any(payment.state in PENDING for payment in added):
        refuse_if_held(db)
    if move(db, replaced, "void", now=now) != len(replaced):
        raise LedgerChanged
    try:
        if added:
            db.execute(insert(payments), [vars(payment) | {"changed_at": now} for payment in added])
    except IntegrityError:
        raise LedgerChanged from None
    return added


def move(db: Connection, moved: Iterable[Payment], state: State, *, now: int) -> int:
    """Put payments in `state`, but for any that moved since they were read. Returns how many."""
    hold_lock(db, "ledger")
    keys = [{f"old_{name}": getattr(payment, name) for name in _KEY} for payment in moved]
    return db.execute(_MOVE.values(state=state, changed_at=now), keys).rowcount if keys else 0


def balances(db: Connection, study: str) -> list[Balance]:
    """The study's totals, one for each currency that someone earned."""
    totals = select(debts.c.currency, func.count(), func.sum(_EARNED))
    covered = select(debts.c.currency, _sum("paid"), _sum(*PENDING), _sum("written_off"))
    by_currency = {
        currency: amounts
        for currency, *amounts in db.execute(
            covered.join_from(payments, debts)
            .where(payments.c.study == study)
            .group_by(debts.c.currency)
        )
    }
    found = []
    for currency, people, earned in db.execute(
        totals.where(debts.c.study == study).group_by(debts.c.currency).order_by(debts.c.currency)
    ):
        paid, pending, written_off = by_currency.get(currency, (0, 0, 0))
        owed = earned - paid - pending - written_off
        found.append(Balance(currency, people, earned, paid, pending, owed))
    return found


def unpaid(db: Connection, identity: str) -> list[Unpaid]:
    """What one person is not known to have received, in each study where that is anything."""
    names = debts.c["study", "recruiter", "currency"]
    cents = func.max(_EARNED) - _sum("paid", "written_off")
    rows = db.execute(
        select(*names, cents.label("cents"))
        .outerjoin_from(debts, payments)
        .where(debts.c.identity == identity)
        .group_by(*names)
        .order_by(debts.c.study)
    )
    return [Unpaid(**row) for row in rows.mappings() if row["cents"]]


def _sum(*states: str) -> ColumnElement[int]:
    return func.sum(case((payments.c.state.in_(states), payments.c.cents), else_=0))
