"""Keep each study's tally exact, by counting again only the blocks that may have changed.

Saving an answer does no work for the console, and the console writes nothing. A block is counted
again while someone in it is active, or when `block_changes` says that one of its rows changed.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, and_, bindparam, select

from hunchlab.webapp.console.tally import Tally, count_block
from hunchlab.webapp.payments import ledger
from hunchlab.webapp.site import Site
from hunchlab.webapp.store.schema import BLOCK_SIZE, block_changes, participants

person = participants.c
# With `kind` as a range and in the order, PostgreSQL must use the study's index. It may otherwise
# walk the primary key through every other study.
IN_GROUP = and_(
    person.study == bindparam("study"), person.kind.between(bindparam("kind"), bindparam("kind"))
)
NEWEST_FIRST = person.kind.desc(), person.id.desc()
_ONE = select(person.id, person.consented_at).where(IN_GROUP).limit(1)
_FIRST, _LAST = _ONE.order_by(person.kind, person.id), _ONE.order_by(*NEWEST_FIRST)
_CHANGES = select(*block_changes.c["block", "changes"])


@dataclass(frozen=True)
class _Block:
    tally: Tally
    stamp: tuple[int, int]  # Its recorded changes, and the highest ID that it could hold.
    good_until: float


@dataclass
class Group:
    """The people, or the bots, of one study."""

    tally: Tally = field(default_factory=Tally)
    last_at: int | None = None  # When the latest of them consented.
    blocks: dict[int, _Block] = field(default_factory=dict)
    changes: int = 0  # All that the database has recorded, to any block.


@dataclass(frozen=True)
class _Money:
    balances: dict[str, ledger.Balance]  # Each without what the tally held when it was read.
    changes: int


class Tallies:
    """One server process's counts."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._groups: dict[tuple[str, str], Group] = {}
        self._money: dict[str, _Money] = {}
        # However many consoles are open, they use one thread and one connection at a time.
        self._lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A snapshot of the database. Use the other methods, and what they return, inside it."""
        with self._lock, self._site.store.reading() as db:
            yield db

    def group(self, db: Connection, study: str, kind: str) -> Group:
        changes = {row.block: row.changes for row in db.execute(_CHANGES)}
        first = db.execute(_FIRST, {"study": study, "kind": kind}).first()
        if first is None:
            self._groups.pop((study, kind), None)
            return Group(changes=sum(changes.values()))
        last = db.execute(_LAST, {"study": study, "kind": kind}).one()
        group = self._groups.setdefault((study, kind), Group())
        group.last_at = last.consented_at
        group.changes = sum(changes.values())
        now, dropout_ms = self._site.now(), self._site.workspace.settings.dropout_ms
        for number in {*group.blocks, *range(first.id // BLOCK_SIZE, last.id // BLOCK_SIZE + 1)}:
            stamp = changes.get(number, 0), min(last.id, (number + 1) * BLOCK_SIZE)
            old = group.blocks.get(number)
            if old is None or old.stamp != stamp or old.good_until <= now:
                tally, until = count_block(db, study, kind, number, now=now, dropout_ms=dropout_ms)
                group.tally.replace(old.tally if old else Tally(), tally)
                group.blocks[number] = _Block(tally, stamp, until)
        return group

    def balances(self, db: Connection, study: str, people: Group) -> list[ledger.Balance]:
        """What `ledger.balances` would give now.

        Between recorded changes the ledger only gains the debts of those who finish, and the tally
        gains the same amounts, so the ledger need not be summed again.
        """
        tally, known = people.tally, self._money.get(study)
        if not (
            known
            and known.changes == people.changes
            and (+tally.earners).keys() <= known.balances.keys()
        ):
            read = {b.currency: _shifted(b, tally, -1) for b in ledger.balances(db, study)}
            known = self._money[study] = _Money(read, people.changes)
        return [_shifted(balance, tally, 1) for balance in known.balances.values()]


def _shifted(balance: ledger.Balance, tally: Tally, sign: int) -> ledger.Balance:
    cents = sign * (tally.base_cents[balance.currency] + tally.bonus_cents[balance.currency])
    return replace(
        balance,
        people=balance.people + sign * tally.earners[balance.currency],
        earned_cents=balance.earned_cents + cents,
        owed_cents=balance.owed_cents + cents,
    )
