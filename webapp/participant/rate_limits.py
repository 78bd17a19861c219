"""Count requests by the minute, and refuse those past a limit. The counts stay in memory."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator

from cachetools import TTLCache

from hunchlab.webapp.errors import Refusal

RUN_REQUESTS_PER_MINUTE = 1200


class RateLimit:
    """So many requests for each key in the minute from its first, in this process."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._counters: TTLCache[str, Iterator[int]] = TTLCache(math.inf, ttl=60, timer=clock)
        self._lock = threading.Lock()

    def count(self, key: str) -> None:
        with self._lock:
            if next(self._counters.setdefault(key, itertools.count(1))) > self._per_minute:
                raise Refusal("too_fast")
