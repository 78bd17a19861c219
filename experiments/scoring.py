"""What an answer counts as, and the bonus that it earns."""

import math
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from hunchlab.experiments.responses.question import Milliseconds, Question, Shown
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


def score(question: Question, answer: Answer, shown: Shown) -> dict[str, Any]:
    """The answer as it is stored. One at the deadline itself is in time.

    It has only the keys that apply: `value`, `rt_ms` and `correct`, or else `timed_out` and
    `at_timeout`; `shown_ms`; `input`; and `cents`. A value that the question cannot give raises
    ValueError.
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
    return {key: value for key, value in stored.items() if value is not None}


def max_bonus_cents(timeline: Timeline) -> int:
    """The most that one participant can earn beyond the base pay."""
    return sum(
        timeline.trials_in(block) * (question.cents + question.in_time_cents + question.speed_cents)
        for block in timeline.blocks.values()
        for question in block.questions
        if not block.practice
    )


def _speed_cents(question: Question, rt_ms: float) -> int:
    if not (question.speed_cents and question.deadline_ms):
        return 0
    # Exact arithmetic: in floats, 10 * (1 - 4750 / 5000) can land on either side of a half.
    earned = question.speed_cents * (question.deadline_ms - Decimal(str(rt_ms)))
    return int((2 * earned + question.deadline_ms) // (2 * question.deadline_ms))
