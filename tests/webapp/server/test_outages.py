"""A database that is full, locked or down: no success is reported, and nothing is lost."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event, exc, insert

from harness.participants import answer_all, begin, open_lab, take_part
from harness.servers import make_workspace
from hunchlab.client import Refused
from hunchlab.webapp.store import database
from hunchlab.webapp.store.schema import erased_identities, participants, trials


def assert_unavailable(lab, step):
    with pytest.raises(Refused, match="keep this page open") as caught:
        step()
    assert caught.value.status == 503
    assert lab.http.get("/healthz").status_code == 503


def limit_size(store, pages):
    """Make SQLite report a full disk past `pages`, or at once if the file is larger."""

    @event.listens_for(store.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")


def test_a_full_disk_acknowledges_nothing(sqlite_lab, caplog):
    lab = sqlite_lab
    tabs = [lab.open(id=f"person-{number}") for number in range(40)]
    outboxes = [answer_all(begin(tab).trials) for tab in tabs]
    limit_size(lab.store, 1)
    acknowledged = 0
    for tab, outbox in zip(tabs, outboxes, strict=True):
        try:
            tab.save(outbox)
        except Refused:
            break
        acknowledged += len(outbox)
    assert_unavailable(lab, lambda: tab.save(outbox))
    assert len(lab.rows(trials)) == acknowledged
    assert "disk is full" in caplog.text
    assert "person-" not in caplog.text

    limit_size(lab.store, 1_000_000)
    assert lab.http.get("/healthz").status_code == 200
    tab.save(outbox)
    assert tab.finish().receipt.bonus_cents == 90


def test_a_database_locked_by_another_program_is_waited_for_and_then_reported(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(database, "LOCK_WAIT_S", 0.05)
    with open_lab(make_workspace(tmp_path)) as lab:
        tab = lab.open()
        outbox = answer_all(begin(tab).trials)
        with closing(sqlite3.connect(tmp_path / "hunchlab.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            assert_unavailable(lab, lambda: tab.save(outbox))
        assert take_part(tab).stage == "finished"


def test_postgresql_can_crash_and_return_under_a_running_server(postgres, tmp_path):
    with open_lab(make_workspace(tmp_path, postgres.new_database())) as lab:
        tab = lab.open()
        outbox = answer_all(begin(tab).trials)
        tab.save(outbox[:4])
        postgres.stop()
        try:
            assert_unavailable(lab, lambda: tab.save(outbox[4:]))
            assert "unavailable for a moment" in lab.http.get("/s/exp1").text
        finally:
            postgres.start()
        tab.save(outbox[4:])
        assert tab.finish().receipt.bonus_cents == 90
        assert lab.rows(participants)[0].stage == "finished"


def test_every_commit_waits_for_the_disk(lab):
    if lab.store.is_sqlite:
        query, durable = "PRAGMA synchronous", 2
    else:
        with lab.store.writing() as db:
            name = lab.store.engine.url.database
            db.exec_driver_sql(f"ALTER DATABASE {name} SET synchronous_commit = off")
        lab.store.close()
        query, durable = "SHOW synchronous_commit", "on"
    with lab.store.writing() as db:
        assert db.exec_driver_sql(query).scalar() == durable


def write_in_one_batch(store, writes):
    """Each write's error or None. All of them queue behind a first writer, and share its commit."""
    holding = threading.Event()

    def hold(_db):
        holding.set()
        while len(store._commits._waiting) < len(writes):
            threading.Event().wait(0.001)

    def run(write):
        with store.writing() as db:
            write(db)

    with ThreadPoolExecutor(len(writes) + 1) as pool:
        first = pool.submit(run, hold)
        holding.wait()
        futures = [first, *(pool.submit(run, write) for write in writes)]
        return [future.exception() for future in futures]


def add(identity, *, then=None):
    def write(db):
        db.execute(insert(erased_identities), {"identity": identity, "erased_at": 0})
        if then:
            raise then

    return write


def test_writers_share_a_commit_and_one_failure_undoes_only_itself(sqlite_lab):
    commits, mistake = [], ValueError()
    event.listen(sqlite_lab.store.engine, "commit", commits.append)
    errors = write_in_one_batch(sqlite_lab.store, [add("a"), add("b", then=mistake), add("c")])
    assert (errors, len(commits)) == ([None, None, mistake, None], 1)
    assert [row.identity for row in sqlite_lab.rows(erased_identities)] == ["a", "c"]


def test_a_shared_commit_that_fails_is_reported_to_everyone_in_it(sqlite_lab):
    def refuse(_db):
        raise exc.OperationalError("COMMIT", None, sqlite3.OperationalError("disk I/O error"))

    event.listen(sqlite_lab.store.engine, "commit", refuse)
    errors = write_in_one_batch(sqlite_lab.store, [add("a"), add("b")])
    assert [type(error) for error in errors] == [exc.OperationalError] * 3
    assert sqlite_lab.rows(erased_identities) == []


def test_when_the_disk_fills_during_a_batch_each_writer_learns_the_truth(sqlite_lab):
    limit_size(sqlite_lab.store, 1)
    names = ["a", "b", "c" * 1_000_000, "d"]
    _, *errors = write_in_one_batch(sqlite_lab.store, [add(name) for name in names])
    told_stored = [name for name, error in zip(names, errors, strict=True) if error is None]
    assert isinstance(errors[2], exc.OperationalError)
    assert [row.identity for row in sqlite_lab.rows(erased_identities)] == told_stored
