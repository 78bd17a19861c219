"""Turn a tally into the bars and cells that the templates draw."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from hunchlab.experiments.study import Study
from hunchlab.webapp.console.tally import PERIODS_MS, Tally

MOST_BARS = 48
FEWEST_BARS = 16
SHARE_SHOWN = 0.8
MOST_ITEMS = 48
_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400)


@dataclass(frozen=True)
class Bar:
    start: int
    count: int
    rest: int = 0  # Drawn on top of `count`, in a paler colour.


@dataclass(frozen=True)
class Histogram:
    bars: list[Bar]
    step: int
    earlier: int = 0  # How many fall outside the bars.

    @property
    def peak(self) -> int:
        return max(bar.count + bar.rest for bar in self.bars)

    @property
    def end(self) -> int:
        return self.bars[-1].start + self.step


class Distribution:
    """The quantiles of counted whole numbers."""

    def __init__(self, counts: Counter[int]) -> None:
        self._values = sorted(counts)
        self._cumulative = [0, *accumulate(map(counts.__getitem__, self._values))]
        self.size = self._cumulative[-1]

    def ranked(self, rank: int) -> int:
        """The value with `rank` others before it."""
        return self._values[bisect_right(self._cumulative, rank) - 1]

    def below(self, value: int) -> int:
        return self._cumulative[bisect_right(self._values, value - 1)]

    @property
    def median(self) -> float:
        return (self.ranked((self.size - 1) // 2) + self.ranked(self.size // 2)) / 2


def arrivals(tally: Tally, last_at: int) -> Histogram:
    """Consents up to the latest, split by whether they led to a finish.

    The period is the shortest that shows most of them, so that a pilot days before a launch does
    not squeeze the launch into one bar.
    """
    counts, total = tally.arrivals, tally.statuses.total()
    for period in PERIODS_MS:
        numbers = range(last_at // period + 1 - MOST_BARS, last_at // period + 1)
        shown = sum(counts[period, n, True] + counts[period, n, False] for n in numbers)
        if shown >= SHARE_SHOWN * total:
            break
    first = next(n for n in numbers if counts[period, n, True] or counts[period, n, False])
    numbers = range(first, max(numbers.stop, first + FEWEST_BARS))
    bars = [Bar(n * period, counts[period, n, True], counts[period, n, False]) for n in numbers]
    return Histogram(bars, period, earlier=total - sum(bar.count + bar.rest for bar in bars))


def durations(seconds: Distribution) -> Histogram:
    """The last bar takes in everyone slower, so that one long break cannot flatten the rest."""
    slow = max(seconds.ranked((seconds.size - 1) * 49 // 50), round(1.5 * seconds.median))
    step = next((s for s in _STEPS_S if slow // s < 2 * FEWEST_BARS), _STEPS_S[-1])
    starts = range(0, step * max(min(slow // step + 2, MOST_BARS), FEWEST_BARS), step)
    edges = [*map(seconds.below, starts), seconds.size]
    return Histogram([Bar(s, edges[i + 1] - edges[i]) for i, s in enumerate(starts)], step)


@dataclass(frozen=True)
class Balance:
    """How often each item was dealt in each condition. `rows` may hold only the emptiest items."""

    conditions: list[str]
    rows: dict[str, list[int]]
    n_items: int
    fewest: int
    most: int


def balance(tally: Tally, study: Study, version: str) -> Balance:
    conditions = list(study.conditions)
    rows = {
        item: [tally.cells[version, item, condition] for condition in conditions]
        for item in dict.fromkeys(question.item for question in study.questions)
    }
    shown = list(rows)
    if len(rows) > MOST_ITEMS:
        shown = sorted(rows, key=lambda item: min(rows[item]))[:MOST_ITEMS]
    fewest, most = min(map(min, rows.values())), max(map(max, rows.values()))
    return Balance(conditions, {item: rows[item] for item in shown}, len(rows), fewest, most)
