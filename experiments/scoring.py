"""What a response counts as, and the bonus that it earns."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hunchlab.experiments.study import Study
    from hunchlab.experiments.timeline import Trial


@dataclass(frozen=True)
class Score:
    """`judgment` is None unless it came in time; `probe_correct`, unless a probe was answered."""

    judgment: int | None
    timed_out: bool
    probe_correct: bool | None
    bonus_cents: int


def score(
    study: "Study",
    trial: "Trial",
    *,
    judgment: int | None,
    rt_ms: float | None,
    timed_out: bool = False,
    probe_answer: bool | None = None,
) -> Score:
    """The outcome of one trial. An answer at the deadline itself is in time.

    A trial with no answer and no `timed_out` was cut short: it is missing, and not late.
    `probe_answer` is whether the participant said that the probe was among the digits.
    """
    is_late = timed_out or (rt_ms or 0) > (study.trial.deadline_ms or math.inf)
    in_time, cents = False, 0
    if judgment is not None and rt_ms is not None and not is_late:
        in_time, cents = True, study.pay.in_time_cents + _speed_cents(study, rt_ms)
    probe_correct = None
    if trial.probe is not None and probe_answer is not None:
        probe_correct = probe_answer is (trial.probe in trial.digits)
    if probe_correct:
        cents += study.pay.probe_cents
    return Score(
        judgment=judgment if in_time else None,
        timed_out=is_late,
        probe_correct=probe_correct,
        bonus_cents=0 if trial.is_practice else cents,
    )


def max_bonus_cents(study: "Study") -> int:
    """The most that one participant can earn beyond the base pay."""
    pay = study.pay
    return study.n_trials * (pay.in_time_cents + pay.speed_cents + pay.probe_cents)


def _speed_cents(study: "Study", rt_ms: float) -> int:
    if not (study.pay.speed_cents and study.trial.deadline_ms):
        return 0
    # Exact arithmetic: in floats, 10 * (1 - 4750 / 5000) can land on either side of a half.
    left = 1 - Fraction(str(max(rt_ms, 0))) / study.trial.deadline_ms
    return math.floor(study.pay.speed_cents * left + Fraction(1, 2))
