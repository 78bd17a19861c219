"""Setting the server's clock during a run changes neither its duration nor its flags."""

import os
import time
from datetime import datetime

import httpx
import pytest

from harness.participants import answer, answer_all, begin, read_csv, right_answers
from harness.servers import make_workspace, serving
from hunchlab.client import Tab

HOUR_S = 3600
# Python runs this at start-up. It moves the time of day, and no other clock.
SETTABLE_CLOCK = """
import pathlib, time
true_time, error = time.time, pathlib.Path(__file__).with_name("error")
time.time = lambda: true_time() + float(error.read_text())
"""


def set_clock(folder, error_s):
    (folder / "new").write_text(str(error_s))
    (folder / "new").replace(folder / "error")


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clock")
    (folder / "sitecustomize.py").write_text(SETTABLE_CLOCK)
    set_clock(folder, 0)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, clock):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(clock), prepend=os.pathsep)
        patch.delenv("HUNCHLAB_DATABASE_URL", raising=False)
        with serving(make_workspace(tmp_path_factory.mktemp("served"))) as server:
            yield server


@pytest.mark.parametrize("step_s", [-HOUR_S, HOUR_S])
@pytest.mark.parametrize("moment", ["check", "trials", "restart"])
def test_a_run_lasts_as_long_as_it_took(server, clock, cli, tmp_path, step_s, moment):
    set_clock(clock, 0)
    with httpx.Client(trust_env=False, timeout=60) as http:
        tab = Tab(http, f"{server.url}/s/exp1")
        opened = time.monotonic()
        tab.consent()
        set_clock(clock, step_s if moment == "check" else 0)
        trials = tab.check(right_answers()).trials
        set_clock(clock, step_s)
        if moment == "restart":
            server.kill()
            server.start()
        # Together these claim no more than the two seconds by which clocks may disagree.
        tab.save([answer(trial, rt_ms=200.0 + 4 * trial.trial) for trial in trials])
        tab.finish()
        took_s = time.monotonic() - opened
    cli("export", "exp1", "--out", tmp_path, "--workspace", server.workspace.folder)
    person, trial = (read_csv(tmp_path / name)[-1] for name in ("participants.csv", "trials.csv"))
    assert person["flags"] == ""
    assert 0 < float(person["duration_s"]) <= took_s + 0.01
    moments = [person["consented_at"], trial["received_at"], person["finished_at"]]
    assert moments == sorted(moments, key=datetime.fromisoformat)


def test_where_no_clock_has_timed_the_trials_the_browsers_times_stand(lab):
    tab = lab.open()
    tab.save(answer_all(begin(tab).trials))
    lab.seconds -= HOUR_S
    lab.restart()
    tab.http = lab.http
    tab.finish()
    [person] = lab.export()[1]
    assert (float(person["duration_s"]), person["flags"]) == (18, "")
