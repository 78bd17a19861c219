"""Quality flags on a finished run. They inform the researcher, and change nobody's pay."""

from collections.abc import Mapping, Sequence
from typing import get_args

from hunchlab.experiments.columns import StoredAnswer
from hunchlab.experiments.schema.blocks import Block
from hunchlab.webapp.protocol import Activity, BrowserFlag

# Less than it takes to see a question, set a slider and submit it.
QUICKEST_ANSWER_MS = 200
SAME_TIME_MS = 5
FEWEST_SAME_TIMES = 3
FEWEST_SAME_JUDGMENTS = 5
# Room for two clocks that run at different rates, and for servers that disagree.
CLOCK_SLACK_MS = 2000
CLOCK_SLACK_RATIO = 1.02

# What the browser can report of one trial, and what the server finds in a whole run.
BROWSER_FLAGS = get_args(BrowserFlag)
FLAGS = {
    "impossible_times": f"An answer took under {QUICKEST_ANSWER_MS} ms.",
    "constant_times": f"All answers took the same time, to within {SAME_TIME_MS} ms.",
    "constant_judgments": "All answers were the same number.",
    "faster_than_clock": "The trials claim more time than passed on the server's clock.",
    "automated_browser": "The browser said that a program controls it.",
    "untrusted_events": "A script made clicks, keys or edits, as some extensions do too.",
    "pasted_answer": "Text was pasted or dropped into an answer.",
    "no_activity": "An answer came with no pointer or key press, as with some assistive tools too.",
    "untyped_text": "Text came with no key press or paste, as with dictation and autofill too.",
}


# Each trial's block, and its answers by question name.
Answers = Sequence[tuple[Block, Mapping[str, StoredAnswer]]]


def claimed_ms(run: Answers) -> float:
    """How long the browser says that the screens took."""
    return sum(
        max(answers.get(q.name, {}).get(key, 0.0) for q in screen for key in ("rt_ms", "shown_ms"))
        for block, answers in run
        for screen in block.screens
    )


def signs_of_a_program(run: Answers, activities: Sequence[Activity | None]) -> list[str]:
    """`activities` has each trial's counts. One that has none shows no sign."""
    found: set[str] = set()
    for (block, answers), counts in zip(run, activities, strict=True):
        if counts is None:
            continue
        answered = [q for q in block.questions if "rt_ms" in answers.get(q.name, ())]
        has_text = any(question.is_free_text for question in answered)
        signs = {
            "automated_browser": counts.automated_browser,
            "untrusted_events": counts.untrusted_events,
            "pasted_answer": counts.pastes,
            "no_activity": answered and not (counts.pointer_presses or counts.key_presses),
            "untyped_text": has_text and not (counts.key_presses or counts.pastes),
        }
        found.update(sign for sign, holds in signs.items() if holds)
    return [flag for flag in FLAGS if flag in found]


def run_flags(run: Answers, outcome: str, *, elapsed_ms: float | None) -> list[str]:
    """`elapsed_ms` is the server's own time from sending the trials to the finish, if it applies.

    It shows when a browser claims more time than has passed, but not when it claims less.
    """
    given = [answers[outcome] for _, answers in run if "value" in answers.get(outcome, ())]
    times = [answer["rt_ms"] for answer in given]
    judgments = [str(answer["value"]) for answer in given]
    flags = {
        "impossible_times": any(ms < QUICKEST_ANSWER_MS for ms in times),
        "constant_times": len(times) >= FEWEST_SAME_TIMES
        and max(times) - min(times) <= SAME_TIME_MS,
        "constant_judgments": len(judgments) >= FEWEST_SAME_JUDGMENTS and len(set(judgments)) == 1,
        "faster_than_clock": elapsed_ms is not None
        and claimed_ms(run) > elapsed_ms * CLOCK_SLACK_RATIO + CLOCK_SLACK_MS,
    }
    return [flag for flag, holds in flags.items() if holds]
