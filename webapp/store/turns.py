"""Let only a few threads talk to PostgreSQL at once while the process is short of processor time.

Threads that wake together hand the interpreter back and forth between cores, which slows a rush.
While the process mostly waits, as it does for a distant database, no thread is held back.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

AT_ONCE = 4
BUSY_SHARE = 0.6  # Of one core.
WINDOW_S = 0.1


class Load:
    """How much of a core the process used in the last window."""

    def __init__(
        self,
        clock: Callable[[], float] = time.monotonic,
        used: Callable[[], float] = time.process_time,
    ) -> None:
        self._clock, self._used = clock, used
        self._start, self._used_before, self._share = clock(), used(), 0.0

    def is_busy(self) -> bool:
        if (elapsed := self._clock() - self._start) > WINDOW_S:
            used = self._used()
            self._share = (used - self._used_before) / elapsed
            self._start, self._used_before = self._start + elapsed, used
        return self._share > BUSY_SHARE


class Turns:
    """In order of arrival. After `wait_s` a thread goes ahead, since those before may be stuck."""

    def __init__(self, is_busy: Callable[[], bool], *, wait_s: float = 0.5) -> None:
        self._is_busy, self._wait_s = is_busy, wait_s
        self._guard = threading.Lock()
        self._present = 0
        self._waiting: deque[threading.Lock] = deque()

    @contextmanager
    def taking(self) -> Iterator[None]:
        turn = threading.Lock()
        turn.acquire()
        with self._guard:
            self._present += 1
            self._waiting.append(turn)
            self._hand_out()
        try:
            turn.acquire(timeout=self._wait_s)
            yield
        finally:
            with self._guard:
                self._present -= 1
                self._hand_out()

    def _hand_out(self) -> None:
        is_busy = self._is_busy()
        while self._waiting and (not is_busy or self._present - len(self._waiting) < AT_ONCE):
            self._waiting.popleft().release()
