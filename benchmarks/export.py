"""Export, backup and erasure of a large study.

Thirty scripted people take exp4, and their rows are copied to make 10,000 and 100,000 participants,
each with nine trials and a comment of their own. Every figure is for one whole command in a new
process, from start to exit. Memory is its peak resident size. Two plain scripts write the same
tables from the same SQLite file, with no formatting and no search for IDs: one streams with the
standard library, which is the floor, and one goes through pandas.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from sqlalchemy import JSON, Text, cast, func, insert, select

from benchmarks.results import Row, table
from harness.participants import answer, open_lab, take_part
from harness.servers import make_workspace, running_postgres
from hunchlab.webapp.store.schema import participants, trials

SMALL, LARGE = 10_000, 100_000
COMMENT = "The digits were harder to remember than I expected, but the questions were clear."

# A child's peak includes that of the process that started it, so a small one stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
PLAIN = """
import sqlite3
db = sqlite3.connect("hunchlab.db")
joined = "p.study, p.version, p.participant, p.kind, p.stage, t.* FROM participants p JOIN trials t"
for query in (f"SELECT {joined} ON t.participant_id = p.id", "SELECT * FROM participants"):
    with open("plain.csv", "w", newline="") as file:
"""
STREAMING = PLAIN + "        import csv; csv.writer(file).writerows(db.execute(query))"
PANDAS = PLAIN + "        import pandas; pandas.read_sql(query, db).to_csv(file, index=False)"


def run(workspace, *arguments):
    """The seconds and peak megabytes of Python with these arguments."""
    said = subprocess.check_output(
        [sys.executable, "-IS", "-c", LAUNCHER, sys.executable, *arguments],
        cwd=workspace.folder,
        env=os.environ | {"HUNCHLAB_DATABASE_URL": workspace.database_url},
    )
    seconds, peak = map(float, said.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def hunchlab(workspace, *arguments):
    return run(workspace, "-m", "hunchlab", *arguments)


def multiply(store, total):
    """Copy the participants and their trials, under new IDs, until there are `total` of them."""
    person = participants.c
    with store.writing() as db:
        while (count := db.scalar(select(func.max(person.id)))) < total:
            number = person.id + count
            suffix = cast(number + 10_000_000, Text)
            renamed = {name: f"{name[:4]}-" + suffix for name in ("participant", "identity")}
            renamed |= {"id": number, "recruiter_id": "student-" + suffix}
            moved = {"participant_id": trials.c.participant_id + count}
            own = COMMENT + " " + cast(moved["participant_id"] + 10_000_000, Text)
            answers = func.replace(cast(trials.c.answers, Text), COMMENT, own)
            moved["answers"] = answers if store.is_sqlite else cast(answers, JSON)
            for rows, changes in ((participants, renamed), (trials, moved)):
                key = rows.primary_key.columns[0]
                copied = select(*(changes.get(c.name, c) for c in rows.c))
                originals = key <= min(count, total - count)
                db.execute(insert(rows).from_select(rows.c.keys(), copied.where(originals)))
        if not store.is_sqlite:
            db.exec_driver_sql("ANALYZE")  # As PostgreSQL does by itself while a real study grows.


def exports(workspace, formats):
    """The seconds and megabytes of each format at each size."""

    def respond(shown):
        measured = {"digit_ms": [1000.1, 999.9, 1016.7], "cue_ms": 812.4, "frame_ms": 16.7}
        lab.seconds += 61.237
        return [answer(trial, input="mouse", question_ms=2345.6, **measured) for trial in shown]

    found = {}
    with open_lab(workspace) as lab:
        for number in range(30):
            take_part(lab.open("exp4", id=f"student-{number}"), respond, age=30, comments=COMMENT)
        for size in (SMALL, LARGE):
            multiply(lab.store, size)
            for format in formats:
                command = ["export", "exp4", f"--format={format}", f"--out={format}-{size}"]
                found[format, size] = hunchlab(workspace, *command)
    with (workspace.folder / f"csv-{LARGE}" / "trials.csv").open() as file:
        assert sum(1 for _ in file) == 9 * LARGE + 1
    return found


def memory_row(name, found, format):
    (small_s, small_mb), (large_s, large_mb) = found[format, SMALL], found[format, LARGE]
    detail = f"{large_mb:.0f} MB in {large_s:.1f} s, against {small_mb:.0f} MB in {small_s:.1f} s"
    label = f"Memory for {LARGE:,} participants over {SMALL:,}: {name}"
    return Row(label, large_mb / small_mb, "times", at_most=1.5, detail=detail)


def sqlite_rows(workspace):
    found = exports(workspace, ["csv", "parquet"])
    yield memory_row("CSV", found, "csv")
    yield memory_row("Parquet", found, "parquet")
    for name, script in (("the floor", STREAMING), ("pandas", PANDAS)):
        seconds, peak = run(workspace, "-c", script)
        detail = f"{name}: {peak:,.0f} MB in {seconds:.1f} s"
        ratio = found["csv", LARGE][0] / seconds
        yield Row(f"Time to export {LARGE:,} as CSV, over {name}", ratio, "times", detail=detail)
    yield command_row(workspace, "backup", "backup.db")
    yield command_row(workspace, "erase", "student-7", "--yes")
    yield command_row(
        replace(workspace, database_url=""), "restore", "backup.db", "--workspace=new"
    )


def command_row(workspace, command, *arguments):
    seconds, peak = hunchlab(workspace, command, *arguments)
    return Row(f"`{command}` with {LARGE:,} on SQLite", seconds, "s", detail=f"{peak:.0f} MB")


def measure():
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        rows = list(sqlite_rows(make_workspace(Path(folder) / "sqlite")))
        workspace = make_workspace(Path(folder) / "postgresql", postgres.new_database())
        rows.insert(2, memory_row("CSV from PostgreSQL", exports(workspace, ["csv"]), "csv"))
    return rows


if __name__ == "__main__":
    print(table(measure()))
