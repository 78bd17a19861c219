"""Refuse a design that is impossible, or too large, before any of it is built."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod

from hunchlab.experiments.schema.blocks import Block, Factor
from hunchlab.experiments.section import Problem, require_distinct, suggest

MAX_CELLS = 250_000
MAX_ITEMS_IN_ALL = 20_000
MAX_GROUPS = 2_500

Factors = Mapping[str, Factor]


def check_design(factors: Factors, blocks: Sequence[Block]) -> None:
    require_distinct("blocks", (block.name for block in blocks))
    check_item_count(sum(len(block.items) for block in blocks))
    for number, block in enumerate(blocks, start=1):
        try:
            _check_factors(factors, block)
            _check_trials(factors, block)
        except Problem as problem:
            raise problem.under(f"blocks[{number}]") from None
    between = assigned(factors, factors, "between")
    listed = {*between, *(name for block in blocks for name in block.factors)}
    for name in factors:
        if name not in listed:
            fix = f'Add factors = ["{name}"] to a block, or remove the factor.'
            raise Problem(f"factors.{name}", f"is used by no block. {fix}")
    if (n_groups := count_combinations(factors, between)) > MAX_GROUPS:
        found = f"make {n_groups:,} groups of participants, and the most is {MAX_GROUPS:,}."
        raise Problem("factors", f"{found} Use fewer between factors, or fewer levels.")
    sizes = [(len(b.items) or 1) * count_combinations(factors, b.factors) for b in blocks]
    # A closing questionnaire must not tip a design of just the largest size over it.
    n_cells = n_groups * sum(size for size in sizes if size > 1)
    if n_cells > MAX_CELLS:
        found = f"make {n_cells:,} combinations of item and levels."
        raise Problem("blocks", f"{found} The most is {MAX_CELLS:,}: use fewer of either.")


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS_IN_ALL:
        raise Problem("blocks", f"have over {MAX_ITEMS_IN_ALL:,} items in all. Use fewer.")


def assigned(factors: Factors, names: Iterable[str], assignment: str) -> list[str]:
    """Those of the named factors that have that `assignment`."""
    return [name for name in names if factors[name].assignment == assignment]


def count_combinations(factors: Factors, names: Iterable[str]) -> int:
    return prod(len(factors[name].levels) for name in names)


def _check_factors(factors: Factors, block: Block) -> None:
    between = assigned(factors, factors, "between")
    for name in block.factors:
        if name in between:
            fix = "It holds for the whole study, so remove it from this list."
            raise Problem("factors", f"has {name!r}, which is a between factor. {fix}")
        if name not in factors:
            others = [other for other in factors if other not in between]
            fix = suggest(name, others) if others else f"Add [factors.{name}]."
            raise Problem("factors", f"has {name!r}, which is not a factor. {fix}")
    for name, levels in block.only.items():
        if name not in between:
            fix = suggest(name, between) if between else 'Add one, with assignment = "between".'
            raise Problem("only", f"has {name!r}, which is not a between factor. {fix}")
        for level in levels:
            if level not in (known := factors[name].levels):
                found = f"has {level!r}, which is not one of its levels."
                raise Problem(f"only.{name}", f"{found} {suggest(level, known)}")


def _check_trials(factors: Factors, block: Block) -> None:
    n_items = len(block.items) or 1
    if block.n_items_each > n_items:
        fix = "Lower it: trials draws that many of the items, and repeat asks them again."
        raise Problem("trials", f"is {block.trials}, which is above the number of items. {fix}")
    if block.is_asked_once and (block.factors or block.repeat > 1 or block.event):
        key = "factors" if block.factors else "event" if block.event else "repeat"
        fix = 'Add some, even just items = [{ name = "one" }], or remove it.'
        raise Problem(key, f"needs items, since a block without them is asked once. {fix}")
    n_crossed = count_combinations(factors, assigned(factors, block.factors, "crossed"))
    if block.repeat > 1 and block.n_items_each * n_crossed == 1:
        fix = "Add an item or a crossed factor, or list the item several times, under new names."
        raise Problem("repeat", f"would show the block's only trial twice running. {fix}")
    n_within = count_combinations(factors, assigned(factors, block.factors, "within"))
    if block.is_analysed and block.trials is None and n_items < n_within:
        raise Problem(
            "factors",
            f"would give each person only {n_items} of {n_within} conditions, since a within "
            'factor shows each item at one level. Set assignment = "crossed" to ask each item at '
            f"every level, or add items. If this is what you want, set trials = {n_items}.",
        )
