"""A participant's scores: each sums the keyed questions that count towards it."""

from collections.abc import Iterable

from hunchlab.experiments.columns import Column
from hunchlab.experiments.incentives import Answered, accuracy_of
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.section import Problem, suggest
from hunchlab.experiments.timeline import Timeline


def score_column(name: str) -> str:
    return f"{name}_score"


def score_columns(timeline: Timeline) -> list[Column]:
    """Their columns in `participants.csv`."""
    parts: dict[str, list[Question]] = {}
    for block in timeline.blocks.values():
        for question in [] if block.practice else block.keyed:
            parts.setdefault(question.score_name, []).append(question)
    return [_column(name, questions) for name, questions in parts.items()]


def total_scores(run: Iterable[Answered]) -> dict[str, float]:
    """By column, the scores of one participant. They have none for blocks that they never saw."""
    totals: dict[str, float] = {}
    for block, answers in run:
        for question in block.keyed:
            name = score_column(question.score_name)
            totals[name] = totals.get(name, 0) + accuracy_of(answers.get(question.name, {}))
    return {name: int(n) if n % 1 == 0 else round(n, 10) for name, n in totals.items()}


def check_min_scores(timeline: Timeline, least: dict[str, float]) -> None:
    """Refuse an exclusion rule that names no score, or that nobody could pass."""
    best: dict[str, int] = {}
    for path in timeline.paths:
        names = [
            question.score_name
            for block in path
            if not block.practice
            for question in block.keyed * timeline.trials_in(block)
        ]
        best |= {name: max(names.count(name), best.get(name, 0)) for name in dict.fromkeys(names)}
    for name, value in least.items():
        key = f"analysis.exclude.min_score.{name}"
        if name not in best:
            fix = suggest(name, best) if best else "Give a question a key."
            raise Problem(key, f"names no score. {fix}")
        if value > best[name]:
            raise Problem(key, f"is {value:g}, and the highest score is {best[name]}. Lower it.")


def _column(name: str, questions: list[Question]) -> Column:
    names = ", ".join(dict.fromkeys(question.name for question in questions))
    if all(question.rule == "exact" for question in questions):
        return Column(score_column(name), "integer", f"The number of right answers to {names}.")
    meaning = f"The sum of the accuracies of {names}, in which a right answer counts 1."
    return Column(score_column(name), "number", meaning)
