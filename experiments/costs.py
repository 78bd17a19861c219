"""How long a study takes, and what that makes of its pay."""

import math
from statistics import fmean
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hunchlab.experiments.study import Study

WORDS_PER_SECOND = 200 / 60
SECONDS_PER_CLICK = 2
SECONDS_TO_JUDGE = 4
SECONDS_PER_FIELD = 6


def duration_minutes(study: "Study") -> float:
    """The study file's duration, or else an estimate from reading speed and the trials."""
    if study.duration_minutes is not None:
        return study.duration_minutes
    pages = [study.text.consent, study.text.instructions, study.text.debrief]
    pages += [" ".join([q.question, *q.options]) for q in study.comprehension.questions]
    seconds = sum(_reading_seconds(page) + SECONDS_PER_CLICK for page in pages)
    seconds += SECONDS_PER_FIELD * len(study.questionnaire)
    seconds += _trial_seconds(study) * (study.n_trials + (study.practice is not None))
    return seconds / 60


def hourly_cents(cents: int, minutes: float) -> int:
    """The hourly rate of `cents` for `minutes`, rounded down."""
    return math.floor(cents * 60 / minutes)


def _trial_seconds(study: "Study") -> float:
    seconds = fmean(_reading_seconds(q.text) for q in study.questions) + SECONDS_TO_JUDGE
    if study.trial.deadline_ms:
        seconds = min(seconds, study.trial.deadline_ms / 1000)
    seconds += fmean(_reading_seconds(q.cue_text) for q in study.questions) + SECONDS_PER_CLICK
    if load := study.digit_load:
        seconds += load.length * load.digit_ms / 1000 + SECONDS_PER_CLICK
    return seconds


def _reading_seconds(text: str) -> float:
    return len(text.split()) / WORDS_PER_SECOND
