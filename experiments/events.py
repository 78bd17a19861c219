"""Phrases that name an event, such as `cold and not rainy` or `rainy given cold`."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress, product

from hunchlab.errors import HunchlabError

MAX_PROPOSITIONS = 4
MAX_LENGTH = 500
_OPERATOR = re.compile(r"([()]|(?<![^\s()])(?:not|and|or|given)(?![^\s()]))")

# Whether each of an event's propositions is true.
State = tuple[bool, ...]


class EventError(HunchlabError):
    """A phrase does not name an event."""


@dataclass(frozen=True)
class Event:
    """The chance of the `focal` states among the `allowed` ones.

    States follow `propositions`, which are sorted, so `a and b` equals `b and a`. `mentioned` has
    them in the order of the phrase. `stated` has the states where the part before `given` holds.
    """

    propositions: tuple[str, ...]
    focal: frozenset[State]
    allowed: frozenset[State]
    mentioned: tuple[str, ...] = field(compare=False)
    stated: frozenset[State] = field(compare=False)

    def renamed(self, names: Mapping[str, str]) -> "Event":
        """The same event about other propositions."""
        order = sorted(self.propositions, key=names.__getitem__)
        focal, allowed = (frozenset(compress(states(len(order)), m)) for m in self.masks(order))
        own, mentioned = (tuple(names[name] for name in each) for each in (order, self.mentioned))
        stated = compress(states(len(order)), replace(self, focal=self.stated).masks(order)[0])
        return Event(own, focal, allowed, mentioned, frozenset(stated))

    def masks(self, propositions: Sequence[str]) -> tuple[list[bool], list[bool]]:
        """Which of the `states` of a set of propositions are focal, and which are allowed."""
        places = [propositions.index(name) for name in self.propositions]
        own = [tuple(state[place] for place in places) for state in states(len(propositions))]
        return [state in self.focal for state in own], [state in self.allowed for state in own]


def states(n_propositions: int) -> list[State]:
    """Every state, from all true to all false. The last proposition changes fastest."""
    return list(product((True, False), repeat=n_propositions))


@lru_cache(maxsize=4096)
def parse_event(phrase: str) -> Event:
    """`not` binds first, then `and`, `or` and `given`. Letter case is ignored."""
    names: dict[str, str] = {}
    parts = [" ".join(part.split()) for part in _OPERATOR.split(phrase.casefold())]
    # Python's own grammar reads the rest, with `given` as the comma of a pair.
    code = [
        part.replace("given", ",") if place % 2 else names.setdefault(part, f"p{len(names)}")
        for place, part in enumerate(parts)
        if part
    ]
    if len(names) > MAX_PROPOSITIONS or len(phrase) > MAX_LENGTH:
        raise EventError(
            f"The event {phrase[:80]!r} is too long. Use at most {MAX_PROPOSITIONS} propositions."
        )
    order = sorted(names)
    truths = {s: dict(zip(map(names.get, order), s, strict=True)) for s in states(len(order))}
    try:
        match ast.parse(" ".join(code), mode="eval").body:
            case ast.Tuple(elts=[event, condition]):
                allowed = {state for state in truths if _holds(condition, truths[state])}
            case event:
                allowed = set(truths)
        stated = frozenset(state for state in truths if _holds(event, truths[state]))
    except (SyntaxError, MemoryError):
        raise EventError(
            f"{phrase!r} is not an event. Join names with not, and, or, brackets and at most one "
            "given, as in: cold and not rainy."
        ) from None
    return Event(tuple(order), stated & allowed, frozenset(allowed), tuple(names), stated)


def _holds(node: ast.expr, truth: Mapping[str | None, bool]) -> bool:
    match node:
        case ast.Name(id=name):
            return truth[name]
        case ast.UnaryOp(operand=operand):
            return not _holds(operand, truth)
        case ast.BoolOp(op=operator, values=operands):
            values = [_holds(operand, truth) for operand in operands]
            return all(values) if isinstance(operator, ast.And) else any(values)
    raise SyntaxError


def phrases_by_event(phrases: Iterable[str]) -> tuple[dict[Event, list[str]], list[str]]:
    """The ways in which each event is worded, and the phrases that name no event."""
    found: dict[Event, list[str]] = {}
    unread = []
    for phrase in sorted(set(phrases) - {""}):
        try:
            found.setdefault(parse_event(phrase), []).append(phrase)
        except EventError:
            unread.append(phrase)
    return found, unread
