"""What keys pay. It is drawn once, at the finish, so that nothing earlier can give a key away."""

from collections.abc import Iterator, Mapping, Sequence
from math import gcd
from random import Random
from typing import Any

from hunchlab.experiments.columns import StoredAnswer
from hunchlab.experiments.languages.money import unit_cents
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.schema.blocks import Block

# A trial's block, and its stored answers by question name.
Answered = tuple[Block, Mapping[str, StoredAnswer]]


def accuracy_of(answer: StoredAnswer) -> float:
    """From 0 to 1. A question that was missed or skipped has 0."""
    return float(answer.get("accuracy", answer.get("correct", 0)))


def payout(question: Question, accuracy: Any, chance: Any, currency: str) -> Any:
    """A payable amount whose mean is `cents * accuracy`, if `chance` is uniform from 0 up to 1.

    It takes numbers or arrays. Rounding to the nearest cent would pay a range of reports alike, and
    reward the edge of that range, so the amount is rounded up or down by chance. The binarised rule
    rounds in the same way, to all of `cents` or nothing.
    """
    smallest = gcd(question.cents, unit_cents(currency))
    unit = question.cents if question.rule == "binarised" else smallest
    whole, part = divmod(accuracy * (question.cents / unit), 1)
    return unit * (whole + (chance < part))


def settle(
    run: Sequence[Answered], rng: Random, currency: str
) -> Iterator[tuple[int, dict[str, StoredAnswer]]]:
    """The place in `run` of each trial that is paid by key, and its answers with `key_cents`."""
    places: dict[str, list[int]] = {}
    for place, (block, _) in enumerate(run):
        if block.paid_by_key:
            places.setdefault(block.name, []).append(place)
    for own in places.values():
        block = run[own[0]][0]
        for place in rng.sample(own, block.paid_trials or len(own)):
            answers = dict(run[place][1])
            for question in block.paid_by_key:
                answer = answers.get(question.name, {})
                cents = int(payout(question, accuracy_of(answer), rng.random(), currency))
                answers[question.name] = {**answer, "key_cents": cents}
            yield place, answers


def earned_cents(answers: Mapping[str, StoredAnswer]) -> int:
    """A trial's bonus. Before the finish, none of it comes from keys."""
    return sum(answer.get("cents", 0) + answer.get("key_cents", 0) for answer in answers.values())
