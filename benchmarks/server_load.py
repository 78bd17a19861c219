"""What one participant costs the server, beside psiTurk 3.3.1 and oTree 6.0.15.

A participant arrives, consents, answers nine slider trials that are saved one by one, and finishes.
Ours also takes the comprehension check and saves the questionnaire: the scripted requests are first
compared with those of real Chromium. Static files and the peers' instruction pages are left out, as
are oTree's websockets.

Each system runs with its default number of processes, and gets 200 participants at once with no
time to think: 200 in all for a peer, and 1,000 for the faster systems. CPU is the user and system
time of all its processes, PostgreSQL's included, per participant who finished. The figures are
medians of three rounds in which the systems take turns, each from an empty database, and the
stored trials are counted afterwards. The load comes from the same machine. The floor is Flask on
Granian with one durable insert for each of 12 requests and nothing else; Hunchlab can beat it
because answers that arrive together share one sync to disk.

At human pace, 2,000 people arrive within 30 s and take 3 to 7 s over each step, so all of them are
there at once. The peers are installed under `build/peers` on the first run.
"""

import os
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.results import Row, table
from benchmarks.servers.floor import floor
from benchmarks.servers.load import run_load
from benchmarks.servers.ours import hunchlab
from benchmarks.servers.peers import otree, psiturk
from harness.browser import Participant, launch_chromium
from harness.servers import running_postgres
from hunchlab.experiments.loading import load_study

ROUNDS = 3
AT_ONCE = 200
WARM_UP = 10
PANEL = 2000
OURS = "Hunchlab, SQLite"


def browser_requests(system):
    """How many requests real Chromium makes in a whole run, without static files."""
    paths = []
    with launch_chromium() as browser, Participant.open(browser, "about:blank") as person:
        person.page.on("request", lambda request: paths.append(urlsplit(request.url).path))
        person.page.goto(f"http://127.0.0.1:{system.port}/s/exp1?id=chromium")
        person.complete(load_study("exp1"))
    return sum(not path.startswith("/static/") for path in paths)


def check_script(folder):
    with hunchlab(folder) as system:
        real, scripted = browser_requests(system), run_load(system, "one", 1, at_once=1).requests
    if real != scripted:
        raise RuntimeError(f"Chromium makes {real} requests, and the script {scripted}.")
    return Row("Requests per participant, in Chromium", real)


def rush(folder, postgres, rounds):
    """For each system, its outcome in each round."""
    systems = {
        OURS: (hunchlab, 1000),
        "Hunchlab, PostgreSQL": (partial(hunchlab, postgres=postgres), 1000),
        "psiTurk, SQLite": (psiturk, AT_ONCE),
        "psiTurk, PostgreSQL": (partial(psiturk, postgres=postgres), AT_ONCE),
        "oTree, SQLite": (partial(otree, places=WARM_UP + AT_ONCE), AT_ONCE),
        "The floor, SQLite": (floor, 1000),
    }
    outcomes = {name: [] for name in systems}
    for round_ in range(rounds):
        for number, (name, (start, participants)) in enumerate(systems.items()):
            with start(folder / f"{round_}-{number}") as system:
                run_load(system, "warm", WARM_UP, at_once=WARM_UP)
                outcomes[name].append(run_load(system, "rush", participants, at_once=AT_ONCE))
    return outcomes


def rush_rows(outcomes):
    rows, cpu_ms, rate = [], {}, {}
    for name, runs in outcomes.items():
        cpu_ms[name] = statistics.median(1000 * run.cpu_seconds / run.finished for run in runs)
        rate[name] = statistics.median(run.finished / run.seconds for run in runs)
        detail = (
            f"{rate[name]:.1f} participants/s; {runs[0].requests / runs[0].finished:.0f} requests "
            f"each; {sum(len(run.errors) for run in runs)} failed"
        )
        rows.append(Row(f"CPU per participant: {name}", cpu_ms[name], "ms", detail=detail))
    for peer, target in (("psiTurk", 6), ("oTree", 15)):
        best = min((name for name in outcomes if name.startswith(peer)), key=cpu_ms.get)
        ratio, detail = cpu_ms[best] / cpu_ms[OURS], f"{best} against {OURS}"
        rows.append(Row(f"{peer}'s CPU over ours", ratio, "×", at_least=target, detail=detail))
    best = max((name for name in outcomes if name.startswith(("psiTurk", "oTree"))), key=rate.get)
    ratio, detail = rate[OURS] / rate[best], f"{OURS} against {best}"
    return [
        *rows,
        Row("Participants/s over the best peer's", ratio, "×", at_least=4, detail=detail),
    ]


@contextmanager
def watching_the_disk(path):
    """The times of bare one-page syncs, made 20 times a second until the block ends."""
    sync_ms, done = [], threading.Event()

    def watch():
        with path.open("wb", buffering=0) as file:
            while not done.wait(0.05):
                start = time.perf_counter()
                file.write(bytes(4096))
                os.fsync(file)
                sync_ms.append(1000 * (time.perf_counter() - start))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sync_ms
    finally:
        done.set()
        watcher.join()


def panel_rows(name, folder, postgres=None):
    with hunchlab(folder, postgres) as system, watching_the_disk(folder / "probe") as sync_ms:
        run = run_load(system, "panel", PANEL, at_once=PANEL, think_s=(3, 7), arrive_over_s=30)
    cuts = statistics.quantiles(run.save_ms, n=100)
    spread = (
        f"median {cuts[49]:.1f} ms, slowest {max(run.save_ms):.0f} ms; "
        f"the slowest bare sync to the same disk meanwhile took {max(sync_ms):.0f} ms"
    )
    load = f"the server used {run.cpu_seconds / run.seconds:.0%} of one core"
    return [
        Row(f"Human pace, {name}: most at once", run.most_at_once, at_least=PANEL, detail=load),
        Row(f"Human pace, {name}: errors", len(run.errors), at_most=0),
        Row(
            f"Human pace, {name}: 99th-percentile save", cuts[98], "ms", at_most=100, detail=spread
        ),
    ]


def measure(rounds=ROUNDS):
    with tempfile.TemporaryDirectory() as scratch, running_postgres(fsync=True) as postgres:
        folder = Path(scratch)
        return [
            check_script(folder / "browser"),
            *rush_rows(rush(folder, postgres, rounds)),
            *panel_rows("SQLite", folder / "panel"),
            *panel_rows("PostgreSQL", folder / "panel-postgresql", postgres),
        ]


if __name__ == "__main__":
    print(table(measure()))
