"""The running counts equal a fresh count, whatever happens to old participants."""

from contextlib import suppress
from random import Random

from sqlalchemy import event

from hunchlab.client import Refused
from hunchlab.webapp.console.tallies import Tallies
from hunchlab.webapp.erasure import erase_person
from hunchlab.webapp.payments import ledger
from hunchlab.webapp.store.schema import BLOCK_SIZE, block_changes, participants
from tests.support.history import add_history
from tests.support.participants import answer, begin, take_part

DAY_MS = 86_400_000


def read(tallies):
    with tallies.reading() as db:
        group = tallies.group(db, "exp1", "person")
        counts = {name: +counter for name, counter in vars(group.tally).items()}
        return counts, group.last_at, tallies.balances(db, "exp1", group)


def add_past(lab, count, study="exp1"):
    until = round(1000 * lab.seconds) - DAY_MS
    add_history(lab.workspace, lab.store, study, count, until=until, spread_ms=DAY_MS)


def test_counts_stay_exact_through_returns_withdrawals_erasures_and_payments(lab):
    site, rng = lab.app.extensions["hunchlab"], Random(3)
    running, runs = Tallies(site), []

    def arrive():
        tab = lab.open()
        runs.append((tab, list(begin(tab).trials)))

    def go_on():
        tab, left = rng.choice(runs)
        tab.save([answer(left.pop()) for _ in left[:5]]) if left else tab.finish()

    def wait():
        lab.seconds += rng.choice([200, 400, 2000])

    def withdraw():
        rng.choice(runs)[0].withdraw()

    def erase():
        erase_person(lab.store, rng.choice(lab.rows(participants)).identity)

    def pay():
        with lab.store.writing() as db:
            for debt in ledger.read_debts(db, "exp1")[-1:]:
                if sent := debt.live("base"):
                    ledger.move(db, [sent] if sent.state == "sending" else [], "paid", now=0)
                else:
                    ledger.add(db, [debt.attempt("base", 100, "approval", "sending")], now=0)

    add_past(lab, BLOCK_SIZE - 4, "exp2")  # So that the people below fill two blocks.
    steps = [arrive] * 6 + [go_on] * 24 + [wait] * 12 + [withdraw, erase, pay, pay] * 2
    for step in [arrive, arrive, *rng.sample(steps, len(steps))]:
        with suppress(Refused):
            step()
        assert read(running) == read(Tallies(site)), step.__name__
    with lab.store.reading() as db:
        assert read(running)[2] == ledger.balances(db, "exp1")
    assert {row.block for row in lab.rows(block_changes)} == {-1, 0, 1}


def test_an_ordinary_run_records_no_change_for_the_console(lab):
    take_part(lab.open())
    assert not lab.rows(block_changes)


def test_a_page_only_reads_and_asks_as_much_of_a_large_study_as_of_a_small(
    sqlite_lab, sqlite_researcher
):
    statements = []
    event.listen(
        sqlite_lab.store.engine, "before_cursor_execute", lambda *a: statements.append(a[2])
    )

    def refresh(past):
        add_past(sqlite_lab, past)
        sqlite_lab.seconds += 3600
        sqlite_researcher.page()
        take_part(sqlite_lab.open())
        statements.clear()
        sqlite_researcher.page()
        return list(statements)

    small, large = refresh(20), refresh(4 * BLOCK_SIZE)
    assert large == small
    assert all(statement == "BEGIN" or statement.startswith("SELECT") for statement in large)
    assert not any("debts" in statement for statement in large)
