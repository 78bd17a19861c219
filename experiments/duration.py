"""How long a study takes, from reading speed and its questions."""

import re
from statistics import fmean

from hunchlab.experiments.responses.question import SECONDS_PER_CLICK
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.schema.text import Comprehension, Text
from hunchlab.experiments.timeline import Cell, Timeline
from hunchlab.experiments.wording import substitute

WORDS_PER_SECOND = 200 / 60
TEXTS_READ = 10_000  # A larger study is estimated from a sample of its texts.
# Scripts without spaces, and roughly how many of their characters are read in the time of a word.
_UNSPACED = (
    (re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"), 1.5),  # Han
    (re.compile("[\u3000-\u30ff\uff00-\uff9f]"), 3),  # Kana, and full-width punctuation
    (re.compile("[\u0e00-\u109f\u1780-\u17ff]"), 5),  # Thai, Lao, Tibetan, Burmese and Khmer
)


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
    cells = list(timeline.sample_of(block, count))
    total = _mean_reading_seconds([block.stimulus or ""], cells)
    for question in block.questions:
        texts = [text for _, text in question.texts(question.templates)]
        seconds = question.seconds(_mean_reading_seconds(texts, cells))
        total += min(seconds, question.deadline_ms / 1000) if question.deadline_ms else seconds
    return total


def _mean_reading_seconds(texts: list[str], cells: list[Cell]) -> float:
    return fmean(_reading_seconds(substitute(" ".join(texts), cell.fields)) for cell in cells)


def _reading_seconds(text: str) -> float:
    words = 0.0
    for script, characters_per_word in _UNSPACED:
        text, characters = script.subn(" ", text)
        words += characters / characters_per_word
    return (words + len(text.split())) / WORDS_PER_SECOND
