"""Every command, Python function and console page, at the usual size, 10 times and 100 times that.

The usual size is 60 participants of exp4. For `check`, `predict`, `freeze` and `ethics` it is 12
items, for `bots` 10 participants, and for `fit-scenes` 100 random scenes. `power` runs two
simulations, and `robustness` its exact specifications. Commands are fresh processes; "cold" means
empty Numba and Matplotlib caches. Functions run in one process, after a first call. Each time is
that of one run, except for `--help`, which is the best of 20.

Where the job has a size, the result is the time at 100 times over that at 10 times. A job that
grows in proportion gives at most 10; the target allows 12, for the noise of single runs.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from random import Random

import httpx
import pandas as pd

import hunchlab
from benchmarks.results import Row, seconds, table
from harness.console import logged_in
from harness.history import add_history
from harness.servers import make_workspace, serving
from hunchlab.experiments.loading import dump_study
from hunchlab.webapp.store.migrate import open_store

SCALES = (1, 10, 100)
HUNCHLAB = Path(sys.executable).with_name("hunchlab")


def run(line, folder, env=None):
    command = [HUNCHLAB, *line.split()]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)


def cold(line, folder):
    with tempfile.TemporaryDirectory() as empty:
        env = os.environ | {"NUMBA_CACHE_DIR": empty, "MPLCONFIGDIR": empty}
        return seconds(partial(run, line, folder, env))


def make_lab(folder, scale):
    """A workspace with people in exp4, a study of many items, and a corpus."""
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
    return workspace


def commands(scale, url):
    people = 60 * scale
    return [
        "check long",
        "predict long",
        "freeze long",
        "ethics long",
        f"simulate exp4 --participants {people} --out trials.csv",
        "analyze trials.csv --out report",
        "robustness trials.csv --exact-only --out audit",
        f"power exp4 --participants {people} --simulations 2 --out power",
        "fit-scenes corpus.csv --topics 10 --out scenes.npz",
        f"bots {url}/s/exp1 --participants {10 * scale}",
        "export exp4 --out data",
        "pay exp4",
        "backup lab.backup",
        "restore lab.backup --workspace restored",
        "erase simulated-7 --yes",
    ]


def functions(scale, folder):
    long, people = hunchlab.load_study("long", folder), 60 * scale
    trials = hunchlab.simulate("exp4", people, seed=1)
    return {
        "load_study": lambda: hunchlab.load_study("long", folder),
        "predict": lambda: hunchlab.predict(long),
        "freeze": lambda: hunchlab.freeze(long, workspace=folder),
        "simulate": lambda: hunchlab.simulate("exp4", people),
        "analyze": lambda: hunchlab.analyze(trials),
        "robustness": lambda: hunchlab.robustness(trials, exact_only=True),
        "power": lambda: hunchlab.power("exp4", people, simulations=2),
        "fit_scenes": lambda: hunchlab.fit_scenes(folder / "corpus.csv", topics=[10]),
    }


def pages(researcher):
    def get(path):
        return lambda: researcher.http.get(f"/console{path}").raise_for_status()

    def post(action, **form):
        return lambda: researcher.act(action, "exp4", **form).raise_for_status()

    return {
        "list of studies": get(""),
        "study": get("/studies/exp4"),
        "payments": get("/studies/exp4/pay"),
        "ethics page": get("/studies/exp4/ethics"),
        "means": post("means"),
        "download": post("download", job="csv"),
        "report": post("report"),
    }


def time_scale(folder, scale):
    workspace = make_lab(folder, scale)
    with open_store(workspace) as store, serving(workspace) as server:
        for line in commands(scale, server.url):
            yield f"`hunchlab {line.split()[0]}`", seconds(partial(run, line, folder))
        with httpx.Client(base_url=server.url, timeout=600, trust_env=False) as http:
            for name, visit in pages(logged_in(http, store)).items():
                yield f"Console: {name}", seconds(visit)
    for name, call in functions(scale, folder).items():
        if scale == 1:
            call()
        yield f"`hunchlab.{name}()`", seconds(call)


def fixed_size_rows(folder):
    floor = [sys.executable, "-c", "import click, rich"]
    pairs = [
        (seconds(partial(run, "--help", folder)), seconds(partial(subprocess.run, floor)))
        for _ in range(20)
    ]
    ours, theirs = map(min, zip(*pairs, strict=True))
    detail = f"{1000 * ours:.0f} ms against {1000 * theirs:.0f} ms"
    name = '`hunchlab --help` against `python -c "import click, rich"`'
    yield Row(name, ours / theirs, "×", at_most=1.5, detail=detail)
    for line in ["init {}", "cases --out {}", "effects --out {}", "demo --no-serve --out {}"]:
        name = line.split()[0]
        first = cold(line.format(f"{name}-cold"), folder)
        warm = seconds(partial(run, line.format(name), folder))
        yield Row(f"`hunchlab {name}`", warm, "s", detail=f"cold: {first:.2f} s")
    for line in ["password", "recruit show exp1"]:
        yield Row(f"`hunchlab {line}`", seconds(partial(run, line, folder / "init")), "s")


def measure() -> list[Row]:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hunchlab.simulate("exp4", 1)  # Fills Numba's cache.
        rows = list(fixed_size_rows(folder))
        for scale in SCALES:
            for label, taken in time_scale(folder / str(scale), scale):
                times[label].append(taken)
        colds = {
            f"`hunchlab {line.split()[0]}`": f"; cold: {cold(line, folder / '1'):.2f} s"
            for line in commands(1, "")
            if line.startswith(("predict", "simulate", "analyze", "robustness", "power"))
        }
    for label, taken in times.items():
        detail = f"{', '.join(f'{each:.3g}' for each in taken)} s{colds.get(label, '')}"
        rows.append(Row(label, taken[2] / taken[1], "×", at_most=12, detail=detail))
    return rows


if __name__ == "__main__":
    print(table(measure()))
