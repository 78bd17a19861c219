"""What an answer counts as, and the bonus that it earns."""

import math
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from hunchlab.experiments.responses.question import Milliseconds, Question, Shown
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.timeline import Timeline


class Answer(BaseModel):
    """One question as the browser measured it.

    An answer has `value` and `rt_ms`. With `timed_out`, `value` is what stood there unsubmitted.
    A question that was skipped or cut short has neither.
    """

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    value: JsonValue = None
    rt_ms: Milliseconds | None = None
    shown_ms: Milliseconds | None = None
    timed_out: bool = False
    input: Literal["mouse", "touch", "pen", "keyboard"] | None = None


def score(question: Question, answer: Answer, shown: Shown, key: Any = None) -> dict[str, Any]:
    """The answer as it is stored. One at the deadline itself is in time.

    It has only the entries that apply: `value`, `rt_ms`, `correct` and `accuracy`, or else
    `timed_out` and `at_timeout`; `shown_ms`; `input`; and `cents`, which leaves out what `key`
    pays: see `incentives`. A value that the question cannot give raises ValueError.
    """
    value = None if answer.value is None else question.check(answer.value, shown)
    stored: dict[str, Any] = {"shown_ms": answer.shown_ms, "input": answer.input}
    if not question.is_answered:
        stored["value"] = value
    elif answer.timed_out or (answer.rt_ms or 0) > (question.deadline_ms or math.inf):
        stored |= {"timed_out": True, "at_timeout": value}
    elif value is not None and answer.rt_ms is not None:
        correct = question.is_correct(value, shown)
        cents = question.in_time_cents + _speed_cents(question, answer.rt_ms)
        cents += question.cents if correct else 0
        stored |= {
            "value": value,
            "rt_ms": answer.rt_ms,
            "correct": correct,
            "cents": cents or None,
        }
        if key is not None:
            stored |= mark(question, value, key)
    return {name: value for name, value in stored.items() if value is not None}


def mark(question: Question, value: Any, key: Any) -> dict[str, Any]:
    """`correct`, and under a scoring rule `accuracy`: 1 minus half the Brier score."""
    marks: dict[str, Any] = {"correct": question.matches(value, key)}
    if question.rule != "exact":
        said, true = (question.probabilities(each) or () for each in (value, key))
        error = sum((p - q) ** 2 for p, q in zip(said, true, strict=True))
        marks["accuracy"] = round(1 - error / 2, 12)
    return marks


def max_bonus_cents(timeline: Timeline) -> int:
    """The most that one participant can earn beyond the base pay."""
    return max(
        sum(_most_cents(block, timeline.trials_in(block)) for block in path if not block.practice)
        for path in timeline.paths
    )


def _most_cents(block: Block, n_trials: int) -> int:
    by_key = sum(question.cents for question in block.paid_by_key)
    others = sum(q.cents + q.in_time_cents + q.speed_cents for q in block.questions) - by_key
    return n_trials * others + (block.paid_trials or n_trials) * by_key


def _speed_cents(question: Question, rt_ms: float) -> int:
    if not (question.speed_cents and question.deadline_ms):
        return 0
    # Exact arithmetic: in floats, 10 * (1 - 4750 / 5000) can land on either side of a half.
    earned = question.speed_cents * (question.deadline_ms - Decimal(str(rt_ms)))
    return int((2 * earned + question.deadline_ms) // (2 * question.deadline_ms))
