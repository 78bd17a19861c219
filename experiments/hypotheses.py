"""The syntax of a hypothesis, such as `gain:low - loss:low > 5`, and of the cells that it names."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from hunchlab.errors import HunchlabError
from hunchlab.experiments.events import Event, parse_event
from hunchlab.experiments.section import suggest

MAX_LENGTH = 2_000
# The cell that holds every trial, unless a level has this name.
EVERY_TRIAL = "all"
ALTERNATIVES = {"=": "two.sided", ">": "greater", "<": "less"}

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?![\w.])"
_NAME = r"(?:`[^`]+`|[\w.]+)"
_PHRASE = r"[^()]*(?:\([^()]*(?:\([^()]*\)[^()]*)*\)[^()]*)*"
_PART = re.compile(rf"P\(({_PHRASE})\)|({_NAME})(?:\[(`[^`]+`|[^\[\]]+)\])?")
_CELL = re.compile(rf"(?:{_PART.pattern})(?:\s*:\s*(?:{_PART.pattern}))*")
_BOUND = re.compile(rf"(?:±|\+/-)\s*({_NUMBER})\s*$")
_EXAMPLE = "Write a sum of cell means with one =, < or >, as in: (a + b) / 2 - c > 5."

# Each factor's levels. The first factor's are the conditions.
Factors = Mapping[str, Sequence[str]]


class HypothesisError(HunchlabError):
    """A hypothesis cannot be read, or names a cell that does not exist."""


class Level(NamedTuple):
    """A level as it was written. `factor` is empty unless it was written `factor[level]`."""

    name: str
    factor: str = ""


@dataclass(frozen=True)
class CellName:
    """Levels joined by colons, and perhaps an event, written `P(phrase)`."""

    levels: frozenset[Level]
    event: Event | None
    text: str = field(compare=False)


# A weight for each product of cells. The empty product is the constant.
Polynomial = dict[tuple[CellName, ...], float]


@dataclass(frozen=True)
class Hypothesis:
    """The weighted sum of `terms` stands in `relation` to `value`, within any equivalence `bound`.

    A term is one cell, or the product of two events. Two ways to write one sum are equal.
    `numbers` are the constants as they were spelled.
    """

    terms: Polynomial
    relation: str
    value: float
    bound: float | None
    text: str = field(compare=False)
    numbers: list[str] = field(compare=False)

    @property
    def cells(self) -> list[CellName]:
        return list(dict.fromkeys(cell for term in self.terms for cell in term))

    def locate(self, factors: Factors) -> dict[CellName, dict[str, str]]:
        """Each cell's levels, by factor."""
        located = {cell: locate_cell(cell, factors) for cell in self.cells}
        named = {level for levels in located.values() for level in levels.values()}
        known = {level for levels in located.values() for f in levels for level in factors[f]}
        # Someone who quoted one such level knows the difference.
        if not any(re.fullmatch(_NUMBER, level) for level in named):
            for number in known.intersection(self.numbers):
                raise HypothesisError(
                    f"{number} may be a number or a level. Write `{number}` for the level, or "
                    f"{number}{'0' if '.' in number else '.0'} for the number."
                )
        return located


@lru_cache(maxsize=1024)
def parse_hypothesis(text: str) -> Hypothesis:
    try:
        return _parse(text.strip())
    except HunchlabError as error:
        raise HypothesisError(f"The hypothesis {text[:200]!r} cannot be read. {error}") from None


def parse_cell(text: str) -> CellName:
    if not _CELL.fullmatch(text):
        raise HypothesisError(f"{text!r} is not a cell. Join levels with colons, as in gain:low.")
    levels, events = set(), []
    for phrase, name, inner in _PART.findall(text):
        name, inner = name.strip("`"), inner.strip().strip("`")
        if name:
            levels.add(Level(inner, name) if inner else Level(name))
        else:
            events.append(parse_event(phrase))
    if len(events) > 1:
        raise HypothesisError(f"{text} names two events. Join them inside one P().")
    return CellName(frozenset(levels), events[0] if events else None, text)


def locate_cell(cell: CellName, factors: Factors) -> dict[str, str]:
    """The cell's levels by factor, in the factors' order."""
    found: dict[str, str] = {}
    for level in sorted(cell.levels):
        owners = [f for f in _factors_named(level.factor, factors) if level.name in factors[f]]
        if not owners and level == Level(EVERY_TRIAL):
            continue
        if not owners:
            raise _unknown(level, factors)
        if len(owners) > 1 and owners[0] != next(iter(factors)):
            options = " or ".join(f"{owner}[{level.name}]" for owner in owners)
            raise HypothesisError(f"Several factors have the level {level.name}. Write {options}.")
        if found.setdefault(owners[0], level.name) != level.name:
            raise HypothesisError(
                f"{cell.text} has two levels of {owners[0]}. Give one level of each factor, and "
                "write factor[level] where factors share a level's name."
            )
    return {factor: found[factor] for factor in factors if factor in found}


def _factors_named(name: str, factors: Factors) -> list[str]:
    named = [factor for factor in factors if name.casefold() in ("", factor.casefold())]
    if name and not named:
        raise HypothesisError(f"{name!r} is not a factor. {suggest(name, factors)}")
    return named


def _unknown(level: Level, factors: Factors) -> HypothesisError:
    known = [name for factor in _factors_named(level.factor, factors) for name in factors[factor]]
    alike = [name for name in known if name.casefold() == level.name.casefold()]
    cut = [name for name in known if level.name in re.split(r"[^\w.]+", name)]
    if alike or cut:
        fix = f"Did you mean {quoted([*alike, *cut][0])}?"
    else:
        fix = suggest(level.name, map(quoted, known or [EVERY_TRIAL]))
    return HypothesisError(f"No condition or other level is called {level.name!r}. {fix}")


def quoted(name: str) -> str:
    """A level's name as a hypothesis must spell it."""
    return name if re.fullmatch(rf"(?!{_NUMBER})[\w.]+", name) else f"`{name}`"


def as_texts(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def distinct(texts: Iterable[str]) -> list[Hypothesis]:
    """The hypotheses, without any that only rewords an earlier one."""
    parsed = list(map(parse_hypothesis, texts))
    return [each for place, each in enumerate(parsed) if each not in parsed[:place]]


def _parse(text: str) -> Hypothesis:
    if len(text) > MAX_LENGTH:
        raise HypothesisError(f"Use at most {MAX_LENGTH:,} characters.")
    atoms: dict[str, Polynomial] = {}
    numbers = []

    def stand_in(match: re.Match[str]) -> str:
        name = f"x{len(atoms)}"
        if re.fullmatch(_NUMBER, match[0]):
            numbers.append(match[0])
            atoms[name] = {(): float(match[0])}
        else:
            atoms[name] = {(parse_cell(match[0]),): 1.0}
        return name

    bound = _BOUND.search(text)
    code = _CELL.sub(stand_in, text[: bound.start()] if bound else text)
    sides = re.split(r"(==?|[<>])", " ".join(code.replace("\N{MINUS SIGN}", "-").split()))
    if len(sides) != 3 or not re.fullmatch(r"[x0-9+\-*/() ]*", sides[0] + sides[2]):
        raise HypothesisError(_EXAMPLE)
    try:
        left, right = (_expand(ast.parse(s.strip(), mode="eval").body, atoms) for s in sides[::2])
    except (SyntaxError, RecursionError, MemoryError):
        raise HypothesisError(
            f"{_EXAMPLE} Quote a name with spaces or signs: `high load`."
        ) from None
    terms = _add(left, right, -1)
    value, relation = 0 - terms.pop((), 0), sides[1][0]
    if not terms:
        raise HypothesisError("It weighs no cell. Quote a level that is a number: `10`.")
    if not all(map(math.isfinite, [value, *terms.values()])):
        raise HypothesisError("Its numbers are too large.")
    if bound and (relation != "=" or not float(bound[1])):
        raise HypothesisError("An equivalence bound is above 0, and goes with =: a = b +/- 5.")
    return Hypothesis(terms, relation, value, float(bound[1]) if bound else None, text, numbers)


def _expand(node: ast.expr, atoms: Mapping[str, Polynomial]) -> Polynomial:
    match node:
        case ast.Name(id=name) if name in atoms:
            return atoms[name]
        case ast.UnaryOp(op=sign, operand=operand):
            return _add({}, _expand(operand, atoms), -1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as sign, right=right):
            weight = -1 if isinstance(sign, ast.Sub) else 1
            return _add(_expand(left, atoms), _expand(right, atoms), weight)
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return _multiply(_expand(left, atoms), _expand(right, atoms))
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            divisor = _expand(right, atoms)
            if list(divisor) != [()] or not divisor[()]:
                raise HypothesisError("Divide only by a number other than 0.")
            return _add({}, _expand(left, atoms), 1 / divisor[()])
    raise SyntaxError


def _add(first: Polynomial, second: Polynomial, weight: float) -> Polynomial:
    total = {term: first.get(term, 0) + weight * second.get(term, 0) for term in first | second}
    return {term: each for term, each in total.items() if each}


def _multiply(first: Polynomial, second: Polynomial) -> Polynomial:
    product: Polynomial = defaultdict(float)
    for one, weight in first.items():
        for other, by in second.items():
            term = one + other
            if len(term) > 2 or (len(term) == 2 and not all(cell.event for cell in term)):
                raise HypothesisError("Multiply a cell only by a number, or one P() by another.")
            product[term] += weight * by
    return dict(product)
