"""Scales: the questions that share a `score`, which are all keyed or all ratings."""

import math
from collections.abc import Iterable, Sequence

from hunchlab.experiments.responses.choice import Choice
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.section import Problem, suggest


def rating_of(question: Question) -> tuple[str, tuple[float, float]] | None:
    """The column of its points and their range, if it is answered on a scale with two ends."""
    if isinstance(question, Choice) and question.is_rating:
        return f"{question.name}_rating", (1, len(question.options))
    if question.scale and all(map(math.isfinite, question.scale)):
        return question.name, question.scale
    return None


def scales_of(blocks: Iterable[Block]) -> dict[str, list[tuple[Block, Question]]]:
    """The questions of each `score` that the study file names."""
    scales: dict[str, list[tuple[Block, Question]]] = {}
    for block in blocks:
        for question in [] if block.practice else block.questions:
            if question.score:
                scales.setdefault(question.score, []).append((block, question))
    return scales


def check_scales(blocks: Sequence[Block]) -> None:
    """A score counts right answers, or else it averages ratings that have one range."""
    for name, parts in scales_of(blocks).items():
        first, first_rating = parts[0][1], rating_of(parts[0][1])
        for block, question in parts:
            number = blocks.index(block) + 1
            key = f"blocks[{number}].questions[{block.questions.index(question) + 1}]"
            rating, items = rating_of(question), [item["name"] for item in block.items]
            if question.key is None and rating is None:
                fix = 'Set key, or rate on a slider or a choice with layout = "row".'
                raise Problem(f"{key}.score", f"needs a right answer or a rating. {fix}")
            alike = (question.key is None) == (first.key is None)
            if alike and question.key is None and rating and first_rating:
                alike = rating[1] == first_rating[1]
            if not alike:
                fix = "Give its questions all a key, or all the same range."
                raise Problem(f"{key}.score", f"joins unlike questions in {name}. {fix}")
            for item in question.reverse if isinstance(question.reverse, list) else ():
                if item not in items:
                    fix = suggest(item, items) if items else "Use true."
                    raise Problem(f"{key}.reverse", f"names no item: {item!r}. {fix}")
