"""Which trials each participant gets, so that item-by-level cells stay balanced.

Participants fill numbered slots. Slots go round the groups (the combinations of between levels) in
a fresh random order each round. Within a group they form Latin blocks: a block's items are
shuffled into a ring, each combination of its factors' levels takes a stretch of it, and the
stretches move on by their own length from one participant to the next. So while slots fill from 0
upwards, the cells of a group differ by at most one, and those of different groups by at most two.
"""

import math
from random import Random
from typing import Any

from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.timeline import Cell, Timeline, Trial


def assign(timeline: Timeline, block: Block, slot: int, *, seed: int | str) -> list[Cell]:
    """The cells of `slot` in one block. They depend on the arguments alone."""
    groups = timeline.groups
    round_, place = divmod(slot, len(groups))
    group = _shuffled(len(groups), f"{seed}/round/{round_}")[place]
    grid = timeline.grid(block, groups[group])
    n_items, n_levels, n_trials = len(grid), len(grid[0]), timeline.trials_in(block)
    stretch, spare = divmod(n_trials, n_levels)
    # Where the levels do not divide the trials, they alternate along the ring instead. Whenever
    # that would repeat a cell, the ring moves on by one item.
    stride, length = (n_trials, n_items * n_levels) if spare else (stretch, n_items)
    latin_block, step = divmod(round_, length // math.gcd(length, stride))
    own = "" if block is timeline.analysed[0] else f"/{block.name}"
    ring = _shuffled(n_items, f"{seed}{own}/arm/{group}/block/{latin_block}")
    cells = []
    for position in range(n_trials):
        count = step * stride + position
        index = (count + count // math.lcm(n_items, n_levels) if spare else count) % n_items
        level = count % n_levels if spare else position // stretch
        cells.append(grid[ring[index]][level])
    return cells


def draw_trials(
    timeline: Timeline, block: Block, slot: int, *, seed: int | str, rng: Random
) -> list[Trial]:
    """The trials of `slot` in one block, in the order in which they are shown.

    `seed` is the same for all of a study's participants, and balances them. `rng` is this
    participant's own: it draws the order, and whatever is random about a question.
    """
    cells = assign(timeline, block, slot, seed=seed)
    rng.shuffle(cells)
    return [Trial(block.name, c.item, 1, c.levels, draw_shown(block, rng)) for c in cells]


def draw_shown(block: Block, rng: Random) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    for question in block.questions:
        if (drawn := question.draw(rng, shown)) is not None:
            shown[question.name] = drawn
    return shown


def _shuffled(count: int, seed: str) -> list[int]:
    return Random(seed).sample(range(count), count) if count > 1 else [0]
