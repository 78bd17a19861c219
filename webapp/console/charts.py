"""Turn counts into the bars and cells that the templates draw."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from statistics import median

from hunchlab.experiments.schema.blocks import Block
from hunchlab.webapp.console.counts import Counts
from hunchlab.webapp.studies.versions import StudyVersion

MOST_BARS = 48
FEWEST_BARS = 16
SHARE_SHOWN = 0.8
MOST_ITEMS = 48
# What one bar can stand for, among arrivals and among durations.
_PERIODS_MS = tuple(60_000 * minutes for minutes in (1, 5, 15, 60, 360, 1440, 10_080, 129_600))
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


def arrivals(consents: list[tuple[int, bool]]) -> Histogram | None:
    """The sorted times of consent, split by whether they led to a finish.

    The period is the shortest that shows most of them, so that a pilot days before a launch does
    not squeeze the launch into one bar.
    """
    if not consents:
        return None
    for period in _PERIODS_MS:
        end = (consents[-1][0] // period + 1) * period
        earlier = bisect_left(consents, (end - MOST_BARS * period,))
        if len(consents) - earlier >= SHARE_SHOWN * len(consents):
            break
    first = consents[earlier][0] // period * period
    counts = Counter((at // period * period, finished) for at, finished in consents[earlier:])
    starts = range(first, max(end, first + FEWEST_BARS * period), period)
    bars = [Bar(start, counts[start, True], counts[start, False]) for start in starts]
    return Histogram(bars, period, earlier)


def durations(sorted_ms: list[int]) -> Histogram | None:
    """Bars in seconds. The last takes in everyone slower, so one long break flattens no other."""
    if not sorted_ms:
        return None
    slow = round(max(sorted_ms[(len(sorted_ms) - 1) * 49 // 50], 1.5 * median(sorted_ms)) / 1000)
    step = next((s for s in _STEPS_S if slow // s < 2 * FEWEST_BARS), _STEPS_S[-1])
    starts = range(0, step * max(min(slow // step + 2, MOST_BARS), FEWEST_BARS), step)
    edges = [*(bisect_left(sorted_ms, 1000 * start) for start in starts), len(sorted_ms)]
    return Histogram([Bar(s, edges[i + 1] - edges[i]) for i, s in enumerate(starts)], step)


@dataclass(frozen=True)
class CellTable:
    """How often each item of a block was assigned at each combination of levels.

    `rows` may hold only the emptiest items. An item has no count where it is never assigned.
    """

    block: str
    columns: list[str]
    rows: dict[str, dict[str, int]]
    n_items: int
    fewest: int
    most: int


def cell_table(counts: Counts, served: StudyVersion, block: Block) -> CellTable:
    cells = list(served.study.timeline.cells_of(block))
    rows: dict[str, dict[str, int]] = {cell.item: {} for cell in cells}
    # A factor whose level the item's label already gives needs no columns.
    factors = [
        factor
        for factor in cells[0].levels
        if factor == served.study.main_factor
        or len({(cell.item, cell.levels[factor]) for cell in cells}) > len(rows)
    ]
    for cell in cells:
        column = " · ".join(cell.levels[factor] for factor in factors) or "Trials"
        key = served.version, block.name, cell.item, frozenset(cell.levels.items())
        rows[cell.item][column] = counts.cells[key]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    every = [count for row in rows.values() for count in row.values()]
    shown = rows
    if len(rows) > MOST_ITEMS:
        shown = dict(sorted(rows.items(), key=lambda row: min(row[1].values()))[:MOST_ITEMS])
    return CellTable(block.name, columns, shown, len(rows), min(every), max(every))
