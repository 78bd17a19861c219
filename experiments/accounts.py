"""What each block gives one person, in plain words, for `check` and the ethics page."""

from collections.abc import Iterable, Iterator

from hunchlab.experiments.design_checks import count_combinations
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.timeline import Timeline
from hunchlab.experiments.wording import format_count

NAMES_SHOWN = 12


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - NAMES_SHOWN} more" * (len(names) > NAMES_SHOWN)
    return ", ".join(names[:NAMES_SHOWN]) + more


def block_account(timeline: Timeline, block: Block, *, hints: bool = False) -> str:
    """What a participant does and does not get. `hints` name the settings that would change it."""
    return " ".join([*_who(timeline, block), *_what(timeline, block, hints)])


def _who(timeline: Timeline, block: Block) -> Iterator[str]:
    if block.only:
        levels = (f"{name} is {' or '.join(levels)}" for name, levels in block.only.items())
        yield f"Only where {' and '.join(levels)}; nobody else gets it."
    if block.swap:
        others = (
            b.name for b in timeline.blocks.values() if b.swap == block.swap and b is not block
        )
        yield f"Swaps places with {listed(others)}, in a balanced order."
    if block.moves_with:
        yield f"Moves with {block.moves_with}."
    if block.practice:
        yield "Practice, which is neither stored nor paid."


def _what(timeline: Timeline, block: Block, hints: bool) -> Iterator[str]:
    n_trials, n_items, n_each = timeline.trials_in(block), len(block.items), block.n_items_each
    if n_trials == 1 and n_items <= 1 and not block.factors:
        yield f"{format_count(len(block.questions), 'question')}, asked once."
        return
    items = format_count(n_each, "item")
    if n_each < n_items:
        items = f"{n_each} of the {n_items} items, and never {_others(n_items - n_each)}"
    yield f"{format_count(n_trials, 'trial')}, from {items}."
    for name in timeline.factors_of(block, "crossed"):
        yield f"Each item is asked at EVERY level of {name} ({len(timeline.factors[name].levels)})."
    within = timeline.factors_of(block, "within")
    if (n_levels := count_combinations(timeline.factors, within)) > 1:
        hint = ' (a factor with assignment = "crossed" gives all)' * hints
        yield (
            f"Each item is asked at ONE level of {' and '.join(within)}, and never at "
            f"{_others(n_levels - 1)}{hint}."
        )
        if n_each < n_levels:
            yield f"A person meets only {n_each} of these {n_levels} conditions."
    if block.repeat > 1:
        yield f"There are {block.repeat} passes, and no trial comes twice running."
    if n_trials > 1 and block.order == "fixed":
        yield "The order is FIXED, as in the file."
    elif n_trials > 1:
        afresh = " and pass" * (block.repeat > 1)
        hint = ' (order = "fixed" keeps it)' * hints
        yield f"The order is SHUFFLED for each person{afresh}{hint}."


def _others(count: int) -> str:
    return "the other" if count == 1 else f"the other {count}"
