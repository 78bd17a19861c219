"""Answers that give a two-valued outcome or a rating the value that was drawn for it."""

from random import Random
from typing import Any

from hunchlab.analysis.data.measures import Measure
from hunchlab.analysis.data.variables import outcome_measure, outcome_question
from hunchlab.errors import StudyError
from hunchlab.experiments.responses.choice import Choice
from hunchlab.experiments.responses.question import Question, Shown
from hunchlab.experiments.study import Study

# A wrong answer is looked for so many times, since a wide tolerance may leave none.
MOST_TRIES = 100


def aimed_measure(study: Study) -> Measure | None:
    """The outcome, if the study states means of it and it is a proportion or a rating."""
    question = outcome_question(study)
    if not study.simulation.means or (measure := outcome_measure(study, study.analysis)) is None:
        return None
    is_right = measure.name == f"{question.name}_correct" and question.key is not None
    is_chosen = measure.is_binary or measure.name == f"{question.name}_rating"
    if not (is_right or (is_chosen and isinstance(question, Choice))):
        return None
    low, high = measure.scale
    for cell, mean in study.simulation.means.items():
        if not low <= mean <= high:
            kind = "proportion" if measure.is_binary else "rating"
            raise StudyError(
                f"{study.name}: simulation.means.{cell} is {mean:g}. Use a {kind} from {low} to "
                f"{high}, since the outcome is {measure.name}."
            )
    return measure


def aimed_answer(
    question: Question, measure: Measure, value: int, key: Any, shown: Shown, rng: Random
) -> Any:
    if isinstance(question, Choice) and not measure.is_binary:
        return question.names[value - 1]
    if isinstance(question, Choice) and measure.option is not None:
        others = [name for name in question.names if name != measure.option]
        if not question.multiple:
            return measure.option if value else rng.choice(others)
        beside = rng.sample(others, rng.randint(1 - value, len(others)))
        return question.check([measure.option] * value + beside, shown)
    if value:
        return question.simulate_knowing(rng, key)
    guesses = (question.simulate(rng, shown) for _ in range(MOST_TRIES))
    wrong = (guess for guess in guesses if not question.matches(guess, key))
    return next(wrong, question.simulate(rng, shown))
