"""Every command, Python function and console page, at a usual size, 10 times and 100 times that.

The usual size is 60 participants of exp4, or 12 items for jobs on a study file; 10 bots; 100 scenes
for `fit-scenes`; and 2 people of the `weather` template for `fit` and `recover`, with one model and
one process. `power` runs 10 simulations, and `robustness` its exact specifications. Commands and
functions run in one process, after a first call, and have the best of three runs or of as many as
start within three seconds. Every other time is that of one run.

A result in × is the time at 100 times over that at 10 times, so without start-up. Work in
proportion gives at most 10, and the target allows 12 for noise. A console page that runs a job
includes its child process's start. Commands also run as fresh processes on a terminal, at the usual
and the largest size; "cold" means empty Numba and Matplotlib caches.

`power` grows by more between these sizes. Its simulations share the drawing of a design in batches
of up to 100,000 trials, and at the largest size a batch holds only one.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from functools import partial
from pathlib import Path
from random import Random

import httpx
import pandas as pd
from click.testing import CliRunner

import hunchlab
from benchmarks.results import Row, seconds
from harness.console import form_of, logged_in
from harness.history import add_history
from harness.servers import make_workspace, serving
from harness.terminal import watch
from hunchlab.cli import main
from hunchlab.experiments.loading import dump_study
from hunchlab.webapp.store.migrate import open_store

SCALES = (1, 10, 100)
MODEL = "bayesian_sampler"
FIXED_SIZE = [
    "init {}",
    "new {} --from urns",
    "password",
    "recruit show exp1",
    "cases --out {}",
    "effects --out {}",
    "demo --no-serve --out {}",
]
COMPILED = ("effects", "demo", "simulate", "analyze", "robustness", "power", "fit")


def make_lab(folder, scale):
    """A workspace with people in exp4, a study of many items, `weather`, and a corpus."""
    workspace, rng = make_workspace(folder), Random(scale)
    with open_store(workspace) as store:
        now = time.time_ns() // 1_000_000
        add_history(workspace, store, "exp4", 60 * scale, until=now - 10**7, spread_ms=10**8)
    study = hunchlab.load_study("exp4")
    items = [
        rng.choice(study.items) | {"name": f"item{n}", "cue": rng.choice(study.items)["cue"]}
        for n in range(12 * scale)
    ]
    (workspace.studies_folder / "long.toml").write_text(
        dump_study(study.revised(name="long", items=items)), encoding="utf-8"
    )
    seen = [
        (scene, f"object{20 * (scene % 10) + rng.randrange(30)}")
        for scene in range(100 * scale)
        for _ in range(10)
    ]
    pd.DataFrame(seen, columns=["scene", "object"]).to_csv(folder / "corpus.csv", index=False)
    invoke("new events --from weather", folder)
    invoke(f"simulate events --participants {2 * scale} --out events.csv", folder)
    return workspace


def commands(scale, url, run):
    """Each `run` has its own files and its own person to erase."""
    people, one_model = 60 * scale, f"--model {MODEL} --jobs 1"
    return [
        "check long",
        "predict long",
        "freeze long",
        "ethics long",
        f"simulate exp4 --participants {people} --out trials.csv",
        f"analyze trials.csv --out report{run}",
        f"robustness trials.csv --exact-only --out audit{run}",
        f"power exp4 --participants {people} --simulations 10 --jobs 1 --out power{run}",
        f"fit events.csv --study events {one_model} --out fit{run}",
        f"recover events --participants {2 * scale} {one_model} --out recovery{run}",
        "fit-scenes corpus.csv --topics 10 --out scenes.npz",
        f"bots {url}/s/exp1 --participants {10 * scale}",
        f"export exp4 --out data{run}",
        "pay exp4",
        f"backup {run}.backup",
        f"restore {run}.backup --workspace restored{run}",
        f"erase simulated-{7 + run} --yes",
    ]


def functions(scale, folder):
    long, events = (hunchlab.load_study(name, folder) for name in ("long", "events"))
    people, one_model = 60 * scale, {"models": [MODEL], "jobs": 1}
    trials = hunchlab.simulate("exp4", people, seed=1)
    return {
        "load_study": lambda: hunchlab.load_study("long", folder),
        "predict": lambda: hunchlab.predict(long),
        "freeze": lambda: hunchlab.freeze(long, workspace=folder),
        "simulate": lambda: hunchlab.simulate("exp4", people),
        "analyze": lambda: hunchlab.analyze(trials),
        "robustness": lambda: hunchlab.robustness(trials, exact_only=True),
        "power": lambda: hunchlab.power("exp4", people, simulations=10, jobs=1),
        "fit": lambda: hunchlab.fit(folder / "events.csv", study=events, **one_model),
        "recover": lambda: hunchlab.recover(events, 2 * scale, **one_model),
        "fit_scenes": lambda: hunchlab.fit_scenes(folder / "corpus.csv", topics=[10]),
    }


def pages(researcher, folder):
    http, study = researcher.http, "/console/studies/exp4"
    text = dump_study(hunchlab.load_study("long", folder).revised(name="copy", title="A copy"))

    def get(path):
        return lambda: http.get(path).raise_for_status()

    def post(path, **form):
        def send():
            response = researcher.confirm(path, **form)
            if response.is_redirect:
                response = http.get(response.headers["location"])
            return response.raise_for_status()

        return send

    def save():
        editor = "/console/studies/copy/edit"
        fields = form_of(http.get(editor).text, r"edit\?[^\"]*")
        saved = http.post(editor, data=fields | {"text": text}, follow_redirects=True)
        assert "Saved and valid" in saved.text

    return {
        "list of studies": get("/console"),
        "study": get(study),
        "people": get(f"{study}/people"),
        "find a person": post("/console/people", name="simulated-30"),
        "pay": get(f"{study}/pay"),
        "recruit": get(f"{study}/recruit"),
        "ethics page": get(f"{study}/ethics"),
        "means": post(f"{study}/means"),
        "download": post(f"{study}/download", job="csv"),
        "report": post(f"{study}/report"),
        "copy a study": post("/console/new", source="copy:long", name="copy"),
        "save and check": save,
        "history": get("/console/studies/copy/history"),
        "log": get("/console/log"),
        "backup": post("/console/backups/download"),
    }


def invoke(line, folder):
    with chdir(folder):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(f"{line}: {result.output}")


def best_time(calls):
    times = []
    for call in calls:
        if sum(times) < 3:
            times.append(seconds(call))
    return min(times)


def label(line):
    return f"`hunchlab {line.split()[0]}`"


class Timings:
    def __init__(self):
        self.inside, self.fresh, self.cold = defaultdict(list), defaultdict(list), {}

    def run_fresh(self, line, folder):
        self.fresh[label(line)].append(watch(*line.split(), folder=folder))

    def run_cold(self, line, folder):
        if line.split()[0] in COMPILED:
            with tempfile.TemporaryDirectory() as empty:
                caches = {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
                self.cold[label(line)] = watch(*line.split(), folder=folder, env=caches)

    def run_scale(self, folder, scale):
        workspace, is_first = make_lab(folder, scale), scale == SCALES[0]
        with open_store(workspace) as store, serving(workspace) as server:
            for first, fresh, cold, *lines in zip(
                *(commands(scale, server.url, run) for run in range(6)), strict=True
            ):
                if is_first:
                    invoke(first, folder)
                    self.run_cold(cold, folder)
                calls = [partial(invoke, line, folder) for line in lines]
                self.inside[label(first)].append(best_time(calls))
                if is_first or scale == SCALES[-1]:
                    self.run_fresh(fresh, folder)
            with httpx.Client(base_url=server.url, timeout=600, trust_env=False) as http:
                for name, visit in pages(logged_in(http, store), folder).items():
                    self.inside[f"Console: {name}"].append(seconds(visit))
        for name, call in functions(scale, folder).items():
            if is_first:
                call()
            self.inside[f"`hunchlab.{name}()`"].append(best_time([call] * 3))

    def rows(self):
        silence, name = max(
            (run.longest_silence, name)
            for name, runs in self.fresh.items()
            for run in [*runs, self.cold.get(name, runs[0])]
        )
        yield Row("Longest that a command shows nothing new", silence, "s", at_most=2, detail=name)
        for name in self.fresh | self.inside:
            cold = f"cold {self.cold[name].seconds:.1f} s" if name in self.cold else ""
            if name not in self.inside:
                yield Row(name, self.fresh[name][0].seconds, "s", detail=cold)
                continue
            taken, fresh = self.inside[name], self.fresh.get(name)
            parts = [listed(taken), fresh and f"fresh {listed(run.seconds for run in fresh)}", cold]
            detail = "; ".join(filter(None, parts))
            yield Row(name, taken[2] / taken[1], "×", at_most=12, detail=detail)


def listed(times):
    return ", ".join(f"{each:.2g}" for each in times) + " s"


def help_row():
    def once(*arguments):
        command = [sys.executable, *arguments]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True))

    pairs = [
        (once("-m", "hunchlab", "--help"), once("-c", "import click, rich")) for _ in range(20)
    ]
    ours, floor = map(min, zip(*pairs, strict=True))
    detail = f"{1000 * ours:.0f} ms against {1000 * floor:.0f} ms, the best of 20"
    name = "`hunchlab --help` over importing click and rich"
    return Row(name, ours / floor, "×", at_most=1.5, detail=detail)


def measure() -> list[Row]:
    timings = Timings()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for scale in SCALES:
            timings.run_scale(folder / str(scale), scale)
        for line in FIXED_SIZE:
            own = line.split()[0]
            timings.run_cold(line.format(f"{own}-cold"), folder / "1")
            timings.run_fresh(line.format(f"{own}-warm"), folder / "1")
    return [help_row(), *timings.rows()]
