"""A demo that was stopped midway gives the same results when it is run again."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

from harness.participants import read_csv
from hunchlab import analyze
from hunchlab.demo import demo_workspace, fill
from hunchlab.experiments.loading import built_in_studies, dump_study, load_study
from hunchlab.progress import no_progress

PATIENCE_S = 600
PARTICIPANTS = 9


def small_demo(folder):
    """A demo's workspace, with few participants, quick tests and a small grid to fit."""
    workspace = demo_workspace(folder)
    for name in built_in_studies():
        study = load_study(name, folder)
        sections = study.model_dump()
        small = study.revised(
            recruitment={"participants": PARTICIPANTS},
            analysis={"tests": ["contrasts"]},
            model=sections["model"] | {"hidden": 2, "max_hidden": 2, "max_samples": 20},
        )
        (workspace.studies_folder / f"{name}.toml").write_text(dump_study(small), encoding="utf-8")
    return folder


def count_bots(folder):
    with suppress(sqlite3.OperationalError):
        address = f"{(folder / 'hunchlab.db').as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as db:
            return db.execute("SELECT count(*) FROM participants").fetchone()[0]
    return 0


def stop_midway(folder, how, *, after_bots):
    command = [sys.executable, "-m", "hunchlab", "demo", "--no-serve", "--out", folder]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as demo:
        try:
            while count_bots(folder) < after_bots:
                assert demo.poll() is None
                time.sleep(0.02)
        finally:
            os.killpg(demo.pid, how)
        demo.wait(PATIENCE_S)
    assert not (folder / "report.html").exists()


def test_a_demo_stopped_twice_ends_with_the_results_of_an_unbroken_one(cli, tmp_path):
    whole, broken = small_demo(tmp_path / "whole"), small_demo(tmp_path / "broken")
    stop_midway(broken, signal.SIGINT, after_bots=2)
    stop_midway(broken, signal.SIGKILL, after_bots=PARTICIPANTS + 3)
    cli("demo", "--no-serve", "--out", broken)
    assert (broken / "report.html").exists()
    analyze(fill(demo_workspace(whole), progress=no_progress)).write_tables(whole)
    assert count_bots(broken) == count_bots(whole) == 4 * PARTICIPANTS
    tables = sorted(path.name for path in whole.glob("*.csv"))
    assert "fit.csv" in tables
    for table in tables:
        assert read_csv(broken / table) == read_csv(whole / table), table
