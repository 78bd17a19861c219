"""From phrases to the queries that an event model answers, each within its set of propositions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from hunchlab.experiments.events import MAX_PROPOSITIONS, Event, EventError, parse_event
from hunchlab.model.interface import EventQuery

_SIGNS = re.compile("[&|~¬∧\N{LOGICAL OR}∩\N{UNION}]")


def event_queries(phrases: Iterable[str], where: Callable[[str], str]) -> dict[str, EventQuery]:
    """The query of each phrase. `where` names the row or the item of one that is refused."""
    events: dict[str, Event] = {}
    sets: dict[str, frozenset[str]] = {}
    for phrase in dict.fromkeys(phrases):
        try:
            event = events[phrase] = parse_event(phrase)
            joined = _joined(phrase, event, sets)
        except EventError as error:
            raise EventError(f"{where(phrase)}: {error}") from None
        sets |= dict.fromkeys(joined, joined)
    # A set's order is that of its plainest conjunction, whatever the order of the rows.
    plainest = sorted(events.values(), key=_plainness)
    mentioned = list(dict.fromkeys(name for event in plainest for name in event.mentioned))
    rank = {name: place for place, name in enumerate(mentioned)}
    return {
        phrase: _query(event, sorted(sets[event.propositions[0]], key=rank.__getitem__))
        for phrase, event in events.items()
    }


def misspelled_names(phrases: Iterable[str], where: Callable[[str], str]) -> Iterator[str]:
    """A note on each name that only one phrase has, if it resembles or holds a commoner one."""
    uses = defaultdict(list)
    for phrase in dict.fromkeys(phrases):
        for name in parse_event(phrase).propositions:
            uses[name].append(phrase)
    common = [name for name, own in uses.items() if len(own) > 1]
    for name, (phrase, *others) in uses.items():
        if others:
            continue
        words = re.findall(r"\w+", name)
        near = get_close_matches(name, common, cutoff=0.8) or [w for w in words if w in common]
        if near:
            yield (
                f"{where(phrase)}: only {phrase!r} names {name!r}, which is fitted as a "
                f"proposition of its own. Correct it if it should be {near[0]!r}."
            )


def _joined(phrase: str, event: Event, sets: dict[str, frozenset[str]]) -> frozenset[str]:
    if not event.allowed:
        raise EventError(f"The condition of {phrase!r} can never hold. Correct it.")
    if sign := _SIGNS.search(phrase):
        raise EventError(
            f"{phrase!r} has the sign {sign[0]}, which would be read as part of a name. Write not, "
            "and, or and given as words, or rename it."
        )
    joined = frozenset().union(*(sets.get(name, {name}) for name in event.propositions))
    if len(joined) > MAX_PROPOSITIONS:
        raise EventError(
            f"{phrase!r} makes a set of {len(joined)} propositions ({', '.join(sorted(joined))}), "
            f"and the most is {MAX_PROPOSITIONS}. Check their spelling, or fit fewer with --where."
        )
    return joined


def _plainness(event: Event) -> tuple[int, bool, int, tuple[str, ...]]:
    n = len(event.propositions)
    return -n, event.focal != {(True,) * n}, -len(event.allowed), event.mentioned


def _query(event: Event, propositions: Sequence[str]) -> EventQuery:
    stated, allowed = (
        sum(inside << state for state, inside in enumerate(mask))
        for mask in replace(event, focal=event.stated).masks(propositions)
    )
    is_conditional = len(event.allowed) < 2 ** len(event.propositions)
    is_compound = len(event.propositions) > 1 and not is_conditional
    return EventQuery(tuple(propositions), stated, allowed, is_compound)
