"""What probability theory requires of judgments about two events, A and B."""

from collections.abc import Collection, Iterator

from hunchlab.experiments.events import Event
from hunchlab.experiments.hypotheses import Hypothesis, parse_hypothesis

# The names that a pair of propositions gives to A and B.
Pair = dict[str, str]

# `one` is certainty on the outcome's scale.
IDENTITIES = (
    "P(A) + P(not A) = {one}",
    "P(B) + P(not B) = {one}",
    "P(A given B) + P(not A given B) = {one}",
    "P(B given A) + P(not B given A) = {one}",
    "P(A and B) + P(not A or not B) = {one}",
    "P(A or B) + P(not A and not B) = {one}",
    "P(A and B) + P(A and not B) + P(B and not A) + P(not A and not B) = {one}",
    "P(A) + P(B) - P(A and B) - P(A or B) = 0",
    "P(A) + P(B and not A) - P(B) - P(A and not B) = 0",
    "P(A) + P(B and not A) - P(A or B) = 0",
    "P(B) + P(A and not B) - P(A or B) = 0",
    "P(A and not B) + P(A and B) - P(A) = 0",
    "P(B and not A) + P(A and B) - P(B) = 0",
    "P(A and not B) + P(B and not A) + P(A and B) - P(A or B) = 0",
    "P(A and not B) + P(B and not A) + 2 * P(A and B) - P(A) - P(B) = 0",
    "(P(A given B) * P(B) - P(B given A) * P(A)) / {one} = 0",
    "(P(A given B) * P(B) + P(A given not B) * P(not B)) / {one} - P(A) = 0",
    "(P(B given A) * P(A) + P(B given not A) * P(not A)) / {one} - P(B) = 0",
    "P(A and B) - P(A given B) * P(B) / {one} = 0",
    "P(A and B) - P(B given A) * P(A) / {one} = 0",
)


def identities(events: Collection[Event], one: float) -> Iterator[tuple[Hypothesis, list[Pair]]]:
    """Each identity that these events allow, with the pairs that have all its terms."""
    pairs = event_pairs(events)
    for template in IDENTITIES:
        identity = parse_hypothesis(template.format(one=f"{one:f}".rstrip("0").rstrip(".")))
        needed = [cell.event for cell in identity.cells if cell.event]
        used = {name for event in needed for name in event.propositions}
        able = {
            tuple(pair[name] for name in sorted(used)): pair
            for pair in pairs
            if used <= pair.keys() and all(event.renamed(pair) in events for event in needed)
        }
        if able:
            yield identity, list(able.values())


def event_pairs(events: Collection[Event]) -> list[Pair]:
    """The propositions that occur together, in the order of their `A and B` if it was asked.

    One that is only ever asked about by itself is an A.
    """
    both = frozenset({(True, True)})
    joint = sorted(
        (event for event in events if len(event.propositions) == 2),
        key=lambda event: (event.focal != both, -len(event.allowed)),
    )
    orders: dict[tuple[str, ...], tuple[str, ...]] = {}
    for event in joint:
        orders.setdefault(event.propositions, event.mentioned)
    paired = {name for names in orders for name in names}
    alone = sorted({e.propositions[0] for e in events if len(e.propositions) == 1} - paired)
    return [{"a": a, "b": b} for a, b in sorted(orders.values())] + [{"a": a} for a in alone]
