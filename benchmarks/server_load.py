"""What a participant's whole first visit costs the server, beside psiTurk 3.3.1 and oTree 6.0.15.

On every system a participant loads the page and its static files, consents, reads instructions and
a check, answers nine sliders and a questionnaire that are saved one by one, and finishes. Each
script must first make the same requests as real Chromium, but for the tab's icon and oTree's
websockets. psiTurk's pages are those of its example project, and it does not store the check.

Each system runs with its default number of processes and no proxy, and the load comes from the same
machine. CPU is the user and system time of all its processes, PostgreSQL's included, per
participant who finished. It is measured in a rush of 200 at once with no time to think: 1,000 in
all for Hunchlab, 200 for a peer. Figures are medians of three rounds (one for oTree) in which the
systems take turns, each from an empty database. The stored trials are counted afterwards.

At human pace, 5,000 people arrive within 45 s and take 3 to 7 s over each of 13 steps, so all are
there at once. Each keeps one connection open. A request fails if it is refused or takes 15 s, and
a run is stopped once 50 people have failed. Our one server process shares the cores with the load
and the database. On a processor half as fast it falls behind in spells, and the 99th percentile
can pass 100 ms.

The peers are installed under `build/peers` on the first run. For a part of the benchmark, run
`python -m benchmarks.server_load` with any of `rush`, `pace`, `hunchlab`, `psiturk`, `otree`,
`sqlite` and `postgresql`.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import Row, table
from benchmarks.servers.chromium import check_script
from benchmarks.servers.load import Crowd, run_load
from benchmarks.servers.ours import hunchlab
from benchmarks.servers.peers import otree, psiturk
from harness.servers import running_postgres

ROUNDS = 3
AT_ONCE = 200
WARM_UP = Crowd("warm", 20, at_once=10)
PANEL = Crowd(
    "panel", 5000, at_once=5000, think_s=(3, 7), arrive_over_s=45, patience_s=15, max_failures=50
)


@dataclass(frozen=True)
class Setup:
    product: str
    database: str
    n_rushing: int = AT_ONCE
    rounds: int = ROUNDS

    def __str__(self):
        return f"{self.product} on {self.database}"

    @contextmanager
    def running(self, postgres, crowd):
        postgres = postgres if self.database == "PostgreSQL" else None
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "server"
            if self.product == "oTree":
                server = otree(folder, places=crowd.size + WARM_UP.size + 2)
            else:
                server = {"Hunchlab": hunchlab, "psiTurk": psiturk}[self.product](folder, postgres)
            with server as system:
                run_load(system, WARM_UP)
                yield system


SETUPS = OURS_LITE, OURS_POSTGRES, PSITURK_LITE, PSITURK_POSTGRES, OTREE = (
    Setup("Hunchlab", "SQLite", n_rushing=1000),
    Setup("Hunchlab", "PostgreSQL", n_rushing=1000),
    Setup("psiTurk", "SQLite"),
    Setup("psiTurk", "PostgreSQL"),
    Setup("oTree", "SQLite", rounds=1),
)
# How many times our CPU the peer's should be.
TARGETS = (
    (PSITURK_LITE, OURS_LITE, 6),
    (PSITURK_POSTGRES, OURS_POSTGRES, 4),
    (OTREE, OURS_LITE, 15),
)


def rush(setups, postgres):
    """For each setup, its outcome in each round."""
    outcomes, checked = {setup: [] for setup in setups}, set()
    for round_ in range(ROUNDS):
        for setup in (setup for setup in setups if round_ < setup.rounds):
            crowd = Crowd("rush", setup.n_rushing, AT_ONCE)
            with setup.running(postgres, crowd) as system:
                if setup.product not in checked:
                    check_script(system)
                    checked.add(setup.product)
                outcome = run_load(system, crowd)
            if not outcome.finished:
                raise RuntimeError(f"{setup}: nobody finished. {outcome.errors[:3]}")
            outcomes[setup].append(outcome)
    return outcomes


def rush_rows(outcomes):
    cpu_ms = {}
    for setup, runs in outcomes.items():
        cpu_ms[setup] = statistics.median(1000 * run.cpu_seconds / run.finished for run in runs)
        rate = statistics.median(run.finished / run.seconds for run in runs)
        failed = sum(setup.n_rushing - run.finished for run in runs)
        detail = (
            f"{len(runs[0].requests)} requests each; {rate:.0f} participants/s; {failed} failed"
        )
        yield Row(f"CPU per participant: {setup}", cpu_ms[setup], "ms", detail=detail)
    for peer, ours, target in TARGETS:
        if peer in cpu_ms and ours in cpu_ms:
            name = f"{peer.product}'s CPU over ours, both on {peer.database}"
            yield Row(name, cpu_ms[peer] / cpu_ms[ours], "×", at_least=target)


@contextmanager
def watching_the_disk():
    """The times of bare one-page syncs, made 20 times a second until the block ends."""
    sync_ms, done = [], threading.Event()

    def watch():
        with tempfile.TemporaryFile(buffering=0) as file:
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


def pace_rows(setup, postgres):
    with setup.running(postgres, PANEL) as system, watching_the_disk() as sync_ms:
        run = run_load(system, PANEL)
    is_ours, name = setup.product == "Hunchlab", f"Human pace, {setup}"
    everyone = PANEL.size if is_ours else None
    load = f"the server used {run.cpu_seconds / run.seconds:.0%} of one core"
    yield Row(f"{name}: most at once", run.most_at_once, at_least=everyone, detail=load)
    detail = f"{len(run.errors)} failed"
    if run.errors:
        detail += f" (mostly: {Counter(run.errors).most_common(1)[0][0]})"
    if run.finished + len(run.errors) < PANEL.size:
        detail += f"; stopped after {run.seconds:.0f} s"
    yield Row(f"{name}: finished", run.finished, at_least=everyone, detail=detail)
    if len(run.save_ms) >= 100:
        cuts = statistics.quantiles(run.save_ms, n=100, method="inclusive")
        detail = (
            f"of {len(run.save_ms):,} answered; median {cuts[49]:,.1f} ms, slowest "
            f"{max(run.save_ms):,.0f} ms; slowest bare sync to the disk {max(sync_ms):.0f} ms"
        )
        name += ": 99th-percentile save"
        yield Row(name, cuts[98], "ms", at_most=100 if is_ours else None, detail=detail)


def measure(*words):
    """With `words`, only the named parts, products and databases."""
    kinds = [["rush", "pace"], ["hunchlab", "psiturk", "otree"], ["sqlite", "postgresql"]]
    if unknown := set(words).difference(*kinds):
        sys.exit(f"No part of this benchmark is named {min(unknown)}.")
    parts, products, databases = (set(words) & set(kind) or set(kind) for kind in kinds)
    setups = [
        s for s in SETUPS if s.product.lower() in products and s.database.lower() in databases
    ]
    with running_postgres(fsync=True) as postgres:
        rows = list(rush_rows(rush(setups, postgres))) if "rush" in parts else []
        for setup in setups if "pace" in parts else []:
            rows += pace_rows(setup, postgres)
    return rows


if __name__ == "__main__":
    print(table(measure(*sys.argv[1:])))
