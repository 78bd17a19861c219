"""The cost of a study's console page with 100,000 participants, against that with 100.

Each size has its own database and server process, filled with a simulated past for exp1: 80%
finish, the rest drop out, fail the check or withdraw, and half are paid. The study is live: one
person is mid-run throughout, and another takes it over HTTP before each of 40 views. The two sizes
take turns, and the figure is the median time from request to last byte.

The large study's counts are cached for 20 seconds, so that median is of a view from the cache; the
small study is counted at every view. A view that counts the large one is shown apart.
The last rows time a participant's saves on the large database, alone and while the console does
its heaviest work.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import httpx

from benchmarks.results import Row
from harness.console import Researcher, logged_in
from harness.history import add_history
from harness.participants import answer, begin, take_part
from harness.servers import Server, make_workspace, running_postgres, serving
from hunchlab.client import Tab
from hunchlab.webapp.console.snapshots import LONGEST_CACHED_S
from hunchlab.webapp.store.migrate import open_store

SIZES = (100, 100_000)
VIEWS = 40
HOUR_MS = 3_600_000
SAVE_EVERY_S = 0.05


@dataclass
class Lab:
    server: Server
    researcher: Researcher
    http: httpx.Client

    def open(self):
        return Tab(self.http, "/s/exp1")

    def view_ms(self):
        return timed_ms(self.researcher.page)


def timed_ms(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


@contextmanager
def live_study(size, database_url):
    with TemporaryDirectory() as folder, ExitStack() as stack:
        workspace = make_workspace(folder, database_url)
        store = stack.enter_context(open_store(workspace))
        until = time.time_ns() // 1_000_000 - 2 * HOUR_MS
        add_history(workspace, store, "exp1", size, until=until, spread_ms=720 * HOUR_MS)
        if not store.is_sqlite:
            with store.writing() as db:
                db.exec_driver_sql("ANALYZE")  # Autovacuum would have, as the data came in.
        server = stack.enter_context(serving(workspace))
        console, http = (
            stack.enter_context(httpx.Client(base_url=server.url, timeout=600, trust_env=False))
            for _ in range(2)
        )
        yield Lab(server, logged_in(console, store), http)


def page_rows(database, labs):
    first, views = [lab.view_ms() for lab in labs], [[] for _ in labs]
    for lab in labs:
        begin(lab.open())
    for _ in range(VIEWS):
        for lab, times in zip(labs, views, strict=True):
            take_part(lab.open())
            times.append(lab.view_ms())
    time.sleep(LONGEST_CACHED_S)
    small, large = map(statistics.median, views)
    return [
        Row(
            f"{database}: cached page for {SIZES[1]:,} against {SIZES[0]}",
            large / small,
            "times",
            at_most=10,
            detail=f"{large:.1f} ms against {small:.1f} ms",
        ),
        Row(f"{database}: view that counts again, {SIZES[1]:,}", labs[1].view_ms(), "ms"),
        Row(
            f"{database}: first view after a start, {SIZES[1]:,}",
            first[1],
            "ms",
            detail=f"{first[0]:.0f} ms for {SIZES[0]}",
        ),
    ]


def saves_during(lab, label, work):
    times = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed_ms, work)
        while not running.done():
            tab = lab.open()
            for trial in begin(tab).trials:
                times.append(timed_ms(tab.save, [answer(trial)]))
                time.sleep(SAVE_EVERY_S)
    detail = f"slowest of {len(times)}: {max(times):.0f} ms, over {running.result() / 1000:.1f} s"
    return Row(f"SQLite: median save {label}", statistics.median(times), "ms", detail=detail)


def save_rows(lab):
    def act(action, **form):
        return lambda: lab.researcher.act(action, **form).raise_for_status()

    lab.server.kill()
    lab.server.start()
    take_part(lab.open())
    return [
        saves_during(lab, "with the console closed", lambda: time.sleep(4)),
        saves_during(lab, "during the first view", lab.view_ms),
        saves_during(lab, "while condition means are worked out", act("means")),
        saves_during(lab, "during a CSV download", act("download", job="csv")),
    ]


def measure() -> list[Row]:
    with ExitStack() as stack:
        labs = [stack.enter_context(live_study(size, None)) for size in SIZES]
        rows = page_rows("SQLite", labs)
        saves = save_rows(labs[1])
    with running_postgres() as postgres, ExitStack() as stack:
        labs = [stack.enter_context(live_study(size, postgres.new_database())) for size in SIZES]
        return rows + page_rows("PostgreSQL", labs) + saves


if __name__ == "__main__":
    from benchmarks.results import table

    print(table(measure()))
