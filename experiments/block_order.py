"""The orders in which a study's blocks run, when some of them swap places."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from math import prod

from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.section import Problem, suggest

MAX_ORDERS = 240


def block_orders(blocks: Sequence[Block]) -> list[list[Block]]:
    """Every order that is used, the file's own first. Sets of swapping blocks are crossed."""
    runs = _runs(blocks)
    sets: dict[str, list[int]] = {}
    for place, run in enumerate(runs):
        if swap := next((block.swap for block in run if block.swap), None):
            sets.setdefault(swap, []).append(place)
    for swap, places in sets.items():
        if len(places) == 1:
            number = next(n for n, block in enumerate(blocks, start=1) if block.swap == swap)
            fix = "Give the same swap to the blocks that it changes places with, or remove it."
            raise Problem(f"blocks[{number}].swap", f"is {swap!r}, which no other block has. {fix}")
    squares = [list(williams_square(places)) for places in sets.values()]
    if (count := prod(map(len, squares))) > MAX_ORDERS:
        found = f"swap into {count:,} orders, and the most is {MAX_ORDERS}."
        raise Problem("blocks", f"{found} Swap fewer of them.")
    orders = []
    for rows in product(*squares):
        moved = {
            place: source
            for places, row in zip(sets.values(), rows, strict=True)
            for place, source in zip(places, row, strict=True)
        }
        orders.append([b for place in range(len(runs)) for b in runs[moved.get(place, place)]])
    return orders


def williams_square(things: Sequence[int]) -> Iterator[list[int]]:
    """Orders in which each thing has each place, and follows each other thing, equally often.

    This is Williams's design. An odd number of things needs the square's mirror image too.
    """
    count = len(things)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) % count for place in range(count)]
    thing = dict(zip(zigzag, things, strict=True))
    for shift in range(count):
        row = [thing[(number + shift) % count] for number in zigzag]
        yield from [row, row[::-1]] if count % 2 else [row]


def _runs(blocks: Sequence[Block]) -> list[list[Block]]:
    """The blocks in stretches that move as one."""
    runs = [list(run) for _, run in groupby(blocks, lambda block: block.moves_with or block.name)]
    swapping = [block.name for block in blocks if block.swap]
    neighbours = {block.name: {other.name for other in run} for run in runs for block in run}
    for number, block in enumerate(blocks, start=1):
        key, leader = f"blocks[{number}].moves_with", block.moves_with
        if leader is None:
            continue
        if block.swap:
            raise Problem(key, "is set together with swap. Remove one of the two.")
        if leader not in swapping:
            fix = suggest(leader, swapping) if swapping else "Set swap there, or remove this key."
            raise Problem(key, f"is {leader!r}, which is not a block that swaps. {fix}")
        if leader not in neighbours[block.name]:
            raise Problem(key, f"is {leader!r}, but other blocks come between. Put it next to it.")
    return runs
