"""A study's figures can be recomputed from its export, and a large study is not counted twice."""

import re
from collections import Counter
from random import Random
from statistics import mean, median

from sqlalchemy import event, update

from harness.console import words
from harness.history import add_history
from harness.participants import answer, begin, take_part
from hunchlab.webapp.store.schema import participants

DAY_MS = 86_400_000


def take_variously(lab, rng, name, *, finish=True):
    tab, late = lab.open(id=name), {"judgment": None, "rt_ms": None, "timed_out": True}
    shown = begin(tab).trials
    tab.save(
        answer(trial, **rng.choice([late, {"hidden": True}, {"judgment": rng.randrange(101)}]))
        for trial in (shown if finish else shown[:4])
    )
    lab.seconds += rng.randrange(60_000, 160_000) / 1000
    if finish:
        tab.finish(comments=f"words of number {name[-1]}")
    return tab


def assert_figures_follow_the_export(lab, researcher):
    trials, people = lab.export()
    finishers = [row for row in people if row["status"] == "finished"]
    median_s = median(float(row["duration_s"]) for row in finishers)
    pay_cents = mean(int(row["base_cents"]) + int(row["bonus_cents"]) for row in finishers)
    headline, progress = researcher.read("headline"), researcher.read("progress")
    assert f"Finished {len(finishers)} of" in headline
    assert "Median duration {} min {:02d} s".format(*divmod(round(median_s), 60)) in headline
    assert f"Real hourly rate ${3600 * pay_cents // median_s / 100:.2f}" in headline
    assert f"Consented {len(people)} 100% Reached the trials {len(people)} 100%" in progress
    for chart, pattern, rows in (
        ("durations", "took", finishers),
        ("arrivals", "consented", people),
    ):
        assert sum(map(int, re.findall(rf"(\d+) {pattern}", researcher.read(chart)))) == len(rows)
    for condition, shown in Counter(row["condition"] for row in trials).items():
        missed = sum(row["condition"] == condition and not row["judgment"] for row in trials)
        assert re.search(rf" {condition} \S+ {missed} of {shown}\b", researcher.read("timeouts"))
    hidden = sum("hidden" in row["flags"] for row in trials)
    assert f"{hidden} of {len(trials)} trials" in researcher.read("flags")
    assert sum(map(int, re.findall(r"\d+", researcher.read("cells")))) == 9 * len(finishers)

    finished, own = {row["participant"] for row in finishers}, {}
    for row in trials:
        if row["participant"] in finished and row["condition"] == "packed" and row["judgment"]:
            own.setdefault(row["participant"], []).append(int(row["judgment"]))
    expected = f"packed {len(own)} participants {mean(map(mean, own.values())):.1f}"
    assert expected in words(researcher.act("means").text)


def test_the_figures_leave_out_those_who_withdrew_or_were_erased(cli, lab, researcher):
    rng = Random(1)
    tabs = [take_variously(lab, rng, f"person-{n}") for n in range(12)]
    take_variously(lab, rng, "under-way", finish=False)
    owed = researcher.read("owed")
    for tab in tabs[:3]:
        tab.withdraw()
    env = {"HUNCHLAB_DATABASE_URL": lab.workspace.database_url}
    cli("erase", "person-5", "--yes", "--workspace", lab.workspace.folder, env=env)
    assert_figures_follow_the_export(lab, researcher)
    assert "Withdrew 3 Of 12 who consented, 3 withdrew." in researcher.read("progress")
    assert researcher.read("owed") == owed


def test_the_figures_leave_out_those_who_returned_their_submission(lab, researcher):
    rng = Random(2)
    tabs = [take_variously(lab, rng, f"person-{n}", finish=n > 0) for n in range(7)]
    returned = participants.c.recruiter_id.in_(["person-0", "person-1", "person-2"])
    with lab.store.writing() as db:
        db.execute(update(participants).where(returned).values(returned_at=1))
    tabs[1].withdraw()
    assert_figures_follow_the_export(lab, researcher)
    assert "Withdrew 1 Returned 2 Of 7 who consented, 3 withdrew or" in researcher.read("progress")
    assert researcher.read("active") == "0"
    researcher.act("cap", cap="5")
    assert "4 of 5 places taken" in researcher.read("places")
    assert lab.open(id="replacement").boot.name == "exp1"
    assert re.findall(r"words of number (\d)", researcher.read("people")) == ["6", "5", "4", "3"]


def test_a_study_that_everyone_left_does_not_claim_that_nobody_came(sqlite_lab, sqlite_researcher):
    take_part(tab := sqlite_lab.open())
    tab.withdraw()
    assert "Nobody is left in the data" in sqlite_researcher.read("arrivals")
    assert "Median duration –" in sqlite_researcher.read("headline")


def test_a_page_only_reads_and_a_large_studys_counts_are_cached(
    sqlite_lab, sqlite_researcher, monkeypatch
):
    lab, statements = sqlite_lab, []
    monkeypatch.setattr("hunchlab.webapp.console.snapshots.PARTICIPANTS_PER_SECOND", 1)
    monkeypatch.setattr("hunchlab.webapp.console.snapshots.LONGEST_CACHED_S", 600)
    until = round(1000 * lab.seconds) - DAY_MS
    add_history(lab.workspace, lab.store, "exp1", 600, until=until, spread_ms=DAY_MS)
    lab.open()  # The first request records the study's version.
    event.listen(lab.store.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    finished = sqlite_researcher.read("finished")
    assert all(statement == "BEGIN" or statement.startswith("SELECT") for statement in statements)
    take_part(lab.open())
    sqlite_researcher.act("pause")
    assert sqlite_researcher.read("finished") == finished
    assert "Paused" in sqlite_researcher.read("heading")
