"""The database itself refuses what would pay twice or lose a record."""

from itertools import permutations
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from hunchlab.webapp.payments import ledger
from hunchlab.webapp.payments.items import Rules, itemise
from hunchlab.webapp.payments.ledger import Debt, LedgerChanged, State
from hunchlab.webapp.payments.matching import Record
from hunchlab.webapp.recruiters.account import Listing, Status, Submission, decimal
from tests.support.desk import finish

both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"])

ALLOWED = {
    "sending": {"accepted", "paid", "void"},
    "accepted": {"paid", "void"},
    "exported": {"paid", "void"},
    "written_off": {"void"},
}


def add_bonus(lab, state, cents=90, part="bonus"):
    with lab.store.writing() as db:
        [debt] = ledger.read_debts(db, "exp1")
        return ledger.add(db, [debt.attempt(part, cents, "bonus", state)], now=1)


@both_databases
def test_only_the_forward_moves_are_allowed(lab):
    finish(lab.open(id="ann"))
    moved = {}
    for old, new in permutations(get_args(State), 2):
        with lab.store.engine.connect() as db:
            if lab.store.is_sqlite:
                db.exec_driver_sql("BEGIN")
            [debt] = ledger.read_debts(db, "exp1")
            added = ledger.add(db, [debt.attempt("bonus", 90, "bonus", old)], now=1)
            try:
                assert ledger.move(db, added, new, now=2) == 1
                moved.setdefault(old, set()).add(new)
            except IntegrityError:
                pass
            db.rollback()
    assert moved == ALLOWED


@both_databases
def test_records_cannot_be_rewritten_or_deleted(lab):
    finish(lab.open(id="ann"))
    add_bonus(lab, "sending")
    for statement in [
        "UPDATE debts SET bonus_cents = 900",
        "UPDATE payments SET cents = 9, state = 'paid'",
        "DELETE FROM payments",
        "DELETE FROM debts",
    ]:
        with pytest.raises(IntegrityError), lab.store.writing() as db:
            db.execute(text(statement))


@both_databases
def test_a_part_is_paid_once_and_the_whole_stays_within_the_debt(lab):
    finish(lab.open(id="ann"))
    add_bonus(lab, "sending", cents=10)
    with pytest.raises(LedgerChanged):
        add_bonus(lab, "exported", cents=10)
    with pytest.raises(LedgerChanged):
        add_bonus(lab, "sending", cents=181, part="base")
    add_bonus(lab, "paid", cents=100, part="base")
    with lab.store.reading() as db:
        [debt] = ledger.read_debts(db, "exp1")
        assert ledger.unpaid(db, debt.identity) == [ledger.Unpaid("exp1", "link", "USD", 90)]
        assert ledger.balances(db, "exp1") == [ledger.Balance("USD", 1, 190, 100, 10, 80)]


cents = st.integers(0, 100_000)


@given(cents, cents, cents, st.sampled_from(get_args(Status)), st.booleans())
def test_the_parts_of_a_debt_add_up_to_the_receipt(base, bonus, reward, status, make_up):
    listing = Listing("study", "open", "", 1, reward, "USD", 1)
    record = Record([Submission("work", "ann", listing, status, status)], [], is_complete=True)
    debt = Debt("exp1", "hash", "prolific", "USD", base, bonus)
    items = itemise(
        debt, record, Rules("prolific", "USD", is_listed=True, has_records=True, make_up=make_up)
    )
    assert sum(item.cents for item in items) == base + bonus
    assert all(item.cents > 0 for item in items if (item.situation, item.route) == ("due", "bonus"))


@given(st.integers(0, 10**9))
def test_an_amount_is_written_exactly(cents):
    whole, hundredths = decimal(cents).split(".")
    assert (len(hundredths), int(whole + hundredths)) == (2, cents)
