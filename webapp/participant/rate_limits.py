"""Count requests by the minute, and refuse those past a limit. The counts stay in memory."""

import threading
from collections import Counter
from collections.abc import Callable

from hunchlab.webapp.errors import Refusal

RUN_REQUESTS_PER_MINUTE = 1200


class RateLimit:
    """So many requests in each minute of the clock, for each key, in this process."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._minute = 0
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count(self, key: str) -> None:
        minute = int(self._clock() // 60)
        with self._lock:
            if minute != self._minute:
                self._minute, self._counts = minute, Counter()
            self._counts[key] += 1
            if self._counts[key] > self._per_minute:
                raise Refusal("too_fast")
