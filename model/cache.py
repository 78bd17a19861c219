"""Keep costly arrays for reuse, within a limit on memory."""

from collections.abc import Callable, Hashable
from threading import Lock

from hunchlab.model.arrays import Floats

MAX_BYTES = 250_000_000


class KeptArrays:
    """Read-only arrays by key. The oldest make way for new ones."""

    def __init__(self, max_bytes: int) -> None:
        self._arrays: dict[Hashable, Floats] = {}
        self._max_bytes, self._n_bytes, self._lock = max_bytes, 0, Lock()

    def get(self, key: Hashable, compute: Callable[[], Floats]) -> Floats:
        if (array := self._arrays.get(key)) is not None:
            return array
        array = compute()
        array.flags.writeable = False
        with self._lock:
            if key not in self._arrays:
                self._arrays[key] = array
                self._n_bytes += array.nbytes
            while self._n_bytes > self._max_bytes:
                self._n_bytes -= self._arrays.pop(next(iter(self._arrays))).nbytes
        return array

    def clear(self) -> None:
        with self._lock:
            self._arrays.clear()
            self._n_bytes = 0


# Simulated predictions take seconds, and an analysis or audit asks for the same ones many times.
kept = KeptArrays(MAX_BYTES)
