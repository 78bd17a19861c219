"""How long a study takes, from reading speed and its questions."""

from statistics import fmean

from hunchlab.experiments.responses.question import SECONDS_PER_CLICK
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.schema.text import Comprehension, Text
from hunchlab.experiments.timeline import Timeline

WORDS_PER_SECOND = 200 / 60


def estimate_minutes(timeline: Timeline, text: Text, comprehension: Comprehension) -> float:
    pages = [text.consent, text.instructions, text.debrief]
    pages += [" ".join([q.question, *q.options]) for q in comprehension.questions]
    seconds = sum(_reading_seconds(page) + SECONDS_PER_CLICK for page in pages)
    for block in timeline.blocks.values():
        seconds += timeline.trials_in(block) * _trial_seconds(timeline, block)
    return seconds / 60


def _trial_seconds(timeline: Timeline, block: Block) -> float:
    wordings = zip(*(cell.texts for cell in timeline.cells_of(block)), strict=True)
    total = 0.0
    for question, texts in zip(block.questions, wordings, strict=True):
        seconds = question.seconds(fmean(map(_reading_seconds, texts)))
        total += min(seconds, question.deadline_ms / 1000) if question.deadline_ms else seconds
    return total


def _reading_seconds(text: str) -> float:
    return len(text.split()) / WORDS_PER_SECOND
