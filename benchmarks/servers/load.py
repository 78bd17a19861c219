"""Drive a system with many participants, and account for its time."""

import asyncio
import gc
import resource
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from random import Random

import psutil

from benchmarks.servers.wire import Connection, WireError
from harness.servers import kill_tree, process_tree

N_TRIALS = 9
FAILURES = (WireError, OSError, EOFError)


@dataclass
class Visit:
    """One participant. `think` waits as a person would between screens."""

    name: str
    connection: Connection
    think: Callable[[], Awaitable[None]]
    save_ms: list[float]

    async def save(self, *request):
        await self.think()
        start = time.perf_counter()
        reply = await self.connection.send(*request)
        self.save_ms.append(1000 * (time.perf_counter() - start))
        return reply


@dataclass(frozen=True)
class System:
    """A running server. `pids` head the process trees, its database's too, that are charged."""

    port: int
    pids: list[int]
    take_part: Callable[[Visit], Awaitable[None]]
    count_trials: Callable[[], int]


@dataclass
class Outcome:
    finished: int = 0
    errors: list[str] = field(default_factory=list)
    requests: int = 0
    most_at_once: int = 0
    save_ms: list[float] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0


@contextmanager
def serving_command(command, folder, environment, port):
    log = folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        give_up = time.monotonic() + 120
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def response(trial, rng):
    """What Hunchlab's page measures in a trial. The peers are given the same to store."""
    rt_ms = round(rng.uniform(1500, 6000), 1)
    return {
        "trial": trial,
        "judgment": rng.randrange(101),
        "rt_ms": rt_ms,
        "input": "mouse",
        "cue_ms": round(rng.uniform(500, 1500), 1),
        "question_ms": rt_ms + 8,
        "frame_ms": 16.7,
        "reloaded": False,
    }


def run_load(system, label, participants, *, at_once, think_s=None, arrive_over_s=0):
    """Send `participants` through `system`, and check that it stored every finisher's trials."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 10_000), most_files))
    outcome, stored, cpu = Outcome(), system.count_trials(), _cpu_seconds(system.pids)
    gc.freeze()  # A pause of this process would count as the server's.
    start = time.perf_counter()
    asyncio.run(_crowd(system, label, participants, at_once, think_s, arrive_over_s, outcome))
    outcome.seconds = time.perf_counter() - start
    outcome.cpu_seconds = _cpu_seconds(system.pids) - cpu
    stored = system.count_trials() - stored
    if not outcome.finished or stored < N_TRIALS * outcome.finished:
        raise RuntimeError(f"{outcome.finished} finished, {stored} trials: {outcome.errors[:3]}")
    return outcome


async def _crowd(system, label, participants, at_once, think_s, arrive_over_s, outcome):
    places, rng, present = asyncio.Semaphore(at_once), Random(0), set()

    async def think():
        if think_s:
            await asyncio.sleep(rng.uniform(*think_s))

    async def one(number):
        await asyncio.sleep(arrive_over_s * number / participants)
        async with places:
            visit = Visit(f"{label}n{number}", Connection(system.port), think, outcome.save_ms)
            present.add(number)
            outcome.most_at_once = max(outcome.most_at_once, len(present))
            try:
                await system.take_part(visit)
                outcome.finished += 1
                outcome.requests += visit.connection.requests
            except FAILURES as error:
                outcome.errors.append(repr(error))
            present.remove(number)
            visit.connection.close()

    await asyncio.gather(*map(one, range(participants)))


def _cpu_seconds(pids):
    """User and system time of the trees, with that of children which have ended."""
    total = 0
    for process in (member for pid in pids for member in process_tree(pid)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
