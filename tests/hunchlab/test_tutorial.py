"""Run the tutorial's own commands from an installed wheel, with a fake Prolific."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from random import Random

import pandas as pd

from harness.browser import launch_chromium
from harness.participants import answer
from harness.servers import free_port, kill_tree
from hunchlab import load_study
from hunchlab.webapp.server.serving import wait_until_healthy
from tests.support.fake_prolific import FakeProlific
from tests.support.installs import ROOT, run
from tests.support.recruited import take_part_in_chromium

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
SCRIPTED = 39


def commit_the_fallacy(number, trials):
    rng = Random(number)

    def judge(trial):
        return rng.randrange(20, 41) + 12 * (" and " in trial.questions["judgment"]["text"])

    return [
        answer(trial, judgment=judge(trial))
        if rng.random() < 0.95
        else answer(trial, judgment=None, rt_ms=None, timed_out=True)
        for trial in trials
    ]


@contextmanager
def left_running(command, port, **options):
    with subprocess.Popen(["sh", "-c", f"exec {command} --port {port}"], **options) as process:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}", process)
            yield
        finally:
            kill_tree(process)


def test_tutorial_from_spreadsheet_to_report(from_wheel, tmp_path):
    shutil.copytree(ROOT / "docs" / "tutorial", tmp_path / "docs" / "tutorial")
    lab, port = tmp_path / "lab", free_port()
    url = f"http://127.0.0.1:{port}"
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.replace("http://127.0.0.1:8000", url), re.S)
    write, size, freeze, serve, pilot, recruit, pay, analyse = blocks

    with FakeProlific() as prolific:
        env = os.environ | {"PATH": f"{from_wheel}{os.pathsep}{os.environ['PATH']}"}

        def follow(block, folder=lab):
            return run("sh", "-ec", block, cwd=folder, env=env, input="y\n")

        assert "12 trials each" in follow(write, tmp_path)
        follow(size + freeze)
        with left_running(serve.strip(), port, cwd=lab, env=env):
            follow(pilot)
            path = lab / "studies" / "conjunction.toml"
            path.write_text(path.read_text().replace("https://lab.example.edu", url))
            study, first = load_study(path), prolific.person(0)
            follow(recruit)
            with launch_chromium() as browser:
                shown = {first: take_part_in_chromium(browser, prolific, study, first)}
            shown |= prolific.send_people(SCRIPTED, study=study, respond=commit_the_fallacy)
            for _ in range(2):
                follow(pay)
                prolific.settle()
            follow(analyse)

    assert prolific.received() == shown
    assert len(set(shown.values())) > 1
    power = pd.read_csv(lab / "power" / "power.csv").groupby("participants")["power"].mean()
    assert power[20] < power[40]
    assert "Simulated data" in (lab / "pilot-report" / "report.html").read_text(encoding="utf-8")
    assert "Simulated data" not in (lab / "report" / "report.html").read_text(encoding="utf-8")
    [test] = pd.read_csv(lab / "report" / "ttests.csv").itertuples()
    assert (test.term, test.status, test.participants) == ("conjunction", "planned", 1 + SCRIPTED)
    assert test.ci_low < 12 < test.ci_high
    shared = "".join(path.read_text(encoding="utf-8") for path in (lab / "data").iterdir())
    assert not any(person in shared for person in shown)
