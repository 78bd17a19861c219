"""Reasons to doubt a finished run. They inform the researcher, and change nobody's pay."""

from collections.abc import Sequence
from dataclasses import dataclass

# Less than it takes to see a question, set a slider and submit it.
QUICKEST_ANSWER_MS = 200
SAME_TIME_MS = 5
FEWEST_SAME_TIMES = 3
FEWEST_SAME_JUDGMENTS = 5
# Room for two clocks that run at different rates, and for servers that disagree.
CLOCK_SLACK_MS = 2000
CLOCK_SLACK_RATIO = 1.02

# What the browser can report of one trial, and what the server finds in a whole run.
BROWSER_FLAGS = ("hidden", "reloaded", "altered_text", "stalled", "clock_changed")
FLAGS = {
    "impossible_times": f"An answer took under {QUICKEST_ANSWER_MS} ms.",
    "constant_times": f"All answers took the same time, to within {SAME_TIME_MS} ms.",
    "constant_judgments": "All answers were the same number.",
    "faster_than_clock": "The trials claim more time than passed on the server's clock.",
}


@dataclass(frozen=True)
class Claim:
    """What a browser said about one trial, as it is stored."""

    judgment: int | None
    rt_ms: float | None
    cue_ms: float | None
    digit_ms: str
    question_ms: float | None
    probe_rt_ms: float | None

    @property
    def duration_ms(self) -> float:
        question_ms = max(self.rt_ms or 0, self.question_ms or 0)
        digits_ms = sum(map(float, self.digit_ms.split()))
        return (self.cue_ms or 0) + digits_ms + question_ms + (self.probe_rt_ms or 0)


def run_flags(claims: Sequence[Claim], *, elapsed_ms: float | None) -> list[str]:
    """`elapsed_ms` is the server's own time from sending the trials to the finish, if it applies.

    It shows when a browser claims more time than has passed, but not when it claims less.
    """
    times = [claim.rt_ms for claim in claims if claim.rt_ms is not None]
    judgments = [claim.judgment for claim in claims if claim.judgment is not None]
    claimed_ms = sum(claim.duration_ms for claim in claims)
    doubts = {
        "impossible_times": any(ms < QUICKEST_ANSWER_MS for ms in times),
        "constant_times": len(times) >= FEWEST_SAME_TIMES
        and max(times) - min(times) <= SAME_TIME_MS,
        "constant_judgments": len(judgments) >= FEWEST_SAME_JUDGMENTS and len(set(judgments)) == 1,
        "faster_than_clock": elapsed_ms is not None
        and claimed_ms > elapsed_ms * CLOCK_SLACK_RATIO + CLOCK_SLACK_MS,
    }
    return [flag for flag, holds in doubts.items() if holds]
