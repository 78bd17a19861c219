"""Which trials each participant gets, so that item-by-level cells stay balanced.

Participants fill numbered slots. Slots go round the groups (the combinations of between levels) in
a fresh random order each round. Within a group they form Latin blocks: a block's items are
shuffled into a ring, each combination of its factors' levels takes a stretch of it, and the
stretches move on by their own length from one participant to the next. So while slots fill from 0
upwards, the cells of a group differ by at most one, and those of different groups by at most two.
Each group also goes round the orders of the blocks, so that every group meets each equally often.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.timeline import Cell, Levels, Timeline, Trial


class Route(NamedTuple):
    """A participant's between levels, and the blocks that they get, in order."""

    levels: Levels
    blocks: list[Block]

    @property
    def block_order(self) -> str:
        """The blocks that swap places, as an export names their order."""
        return " ".join(block.name for block in self.blocks if block.swap)


def route_of(timeline: Timeline, slot: int, *, seed: int | str) -> Route:
    round_, group = _place(timeline, slot, seed)
    levels, n_orders = timeline.groups[group], len(timeline.orders)
    cycle, step = divmod(round_, n_orders)
    # The groups start at different orders, so that one round already spreads over them.
    order = _shuffled(n_orders, f"{seed}/orders/{cycle}")[(step + group) % n_orders]
    return Route(levels, [block for block in timeline.orders[order] if block.is_shown(levels)])


def slot_with(timeline: Timeline, levels: Levels, *, near: int = 0, seed: int | str) -> int:
    """The slot in the round of `near` that has these between levels, and otherwise `near`'s."""
    round_, group = _place(timeline, near, seed)
    wanted = timeline.groups.index({**timeline.groups[group], **levels})
    count = len(timeline.groups)
    return round_ * count + _shuffled(count, f"{seed}/round/{round_}").index(wanted)


def assign(timeline: Timeline, block: Block, slot: int, *, seed: int | str) -> list[Cell]:
    """The cells of `slot` in one pass of a block, if it gets the block.

    They depend on the arguments alone. Those of a block in fixed order come in that order.
    """
    round_, group = _place(timeline, slot, seed)
    if not block.is_shown(timeline.groups[group]):
        return []
    grid = timeline.grid(block, timeline.groups[group])
    n_items, n_trials = len(grid), block.n_items_each
    n_crossed = timeline.trials_in(block) // (n_trials * block.repeat)
    n_levels = len(grid[0]) // n_crossed
    stretch, spare = divmod(n_trials, n_levels)
    # Where the levels do not divide the trials, they alternate along the ring instead. Whenever
    # that would repeat a cell, the ring moves on by one item.
    stride, length = (n_trials, n_items * n_levels) if spare else (stretch, n_items)
    latin_block, step = divmod(round_, length // math.gcd(length, stride))
    own = "" if block is timeline.analysed[0] else f"/{block.name}"
    ring = _shuffled(n_items, f"{seed}{own}/arm/{group}/block/{latin_block}")
    chosen = []
    for position in range(n_trials):
        count = step * stride + position
        index = (count + count // math.lcm(n_items, n_levels) if spare else count) % n_items
        level = count % n_levels if spare else position // stretch
        chosen.append((ring[index], level * n_crossed))
    if block.order == "fixed":
        chosen.sort()
    return [cell for item, first in chosen for cell in grid[item][first : first + n_crossed]]


def passes(block: Block, cells: list[Cell], rng: Random) -> Iterator[list[Cell]]:
    """The cells in the order of each pass. None begins with the cell that ended the one before."""
    last = None
    for _ in range(block.repeat if cells else 0):
        cells = list(cells)
        while block.order == "random":
            rng.shuffle(cells)
            if cells[0] is not last:
                break
        last = cells[-1]
        yield cells


def draw_trials(
    timeline: Timeline, block: Block, slot: int, *, seed: int | str, rng: Random
) -> list[Trial]:
    """The trials of `slot` in one block, in the order in which they are shown.

    `seed` is the same for all of a study's participants, and balances them. `rng` is this
    participant's own: it draws the order, and whatever is random about a question.
    """
    cells = assign(timeline, block, slot, seed=seed)
    return [
        Trial(block.name, cell.item, repetition, cell.levels, draw_shown(block, rng))
        for repetition, ordered in enumerate(passes(block, cells, rng), start=1)
        for cell in ordered
    ]


def draw_shown(block: Block, rng: Random) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for question in block.questions:
        if (drawn := question.draw(rng, shown)) is not None:
            shown[question.name] = drawn
    return shown


def _place(timeline: Timeline, slot: int, seed: int | str) -> tuple[int, int]:
    """The slot's round, and its group."""
    round_, place = divmod(slot, len(timeline.groups))
    return round_, _shuffled(len(timeline.groups), f"{seed}/round/{round_}")[place]


@lru_cache(maxsize=256)
def _shuffled(count: int, seed: str) -> tuple[int, ...]:
    return tuple(Random(seed).sample(range(count), count)) if count > 1 else (0,)
