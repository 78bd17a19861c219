"""How long a study takes, from reading speed and its questions."""

from statistics import fmean

from hunchlab.experiments.responses.question import SECONDS_PER_CLICK
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.schema.text import Comprehension, Text
from hunchlab.experiments.timeline import Timeline

WORDS_PER_SECOND = 200 / 60
TEXTS_READ = 10_000  # A larger study is estimated from a sample of its texts.


def estimate_minutes(timeline: Timeline, text: Text, comprehension: Comprehension) -> float:
    """For the group that has the most to do."""
    pages = [text.consent, text.instructions, text.debrief]
    pages += [" ".join([q.question, *q.options]) for q in comprehension.questions]
    seconds = sum(_reading_seconds(page) + SECONDS_PER_CLICK for page in pages)
    by_block = {name: _block_seconds(timeline, block) for name, block in timeline.blocks.items()}
    return (seconds + max(sum(by_block[b.name] for b in path) for path in timeline.paths)) / 60


def _block_seconds(timeline: Timeline, block: Block) -> float:
    seconds = timeline.trials_in(block) * _trial_seconds(timeline, block)
    if block.instructions:
        seconds += _reading_seconds(block.instructions) + SECONDS_PER_CLICK
    return seconds


def _trial_seconds(timeline: Timeline, block: Block) -> float:
    count = max(1, TEXTS_READ // (len(timeline.blocks) * len(block.questions)))
    wordings = zip(*(cell.texts for cell in timeline.sample_of(block, count)), strict=True)
    total = 0.0
    for question, texts in zip(block.questions, wordings, strict=True):
        seconds = question.seconds(fmean(map(_reading_seconds, texts)))
        total += min(seconds, question.deadline_ms / 1000) if question.deadline_ms else seconds
    return total


def _reading_seconds(text: str) -> float:
    return len(text.split()) / WORDS_PER_SECOND
