"""How simulated participants answer: their judgments, response times and memory for digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from hunchlab.experiments.questions import Question

from hunchlab.analysis.modeling.scene_items import item_queries, model_settings
from hunchlab.analysis.seeding import named_rng
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Flags, Floats, Integers
from hunchlab.model.chains import sample_judgments

# These make simulated sessions look like sessions. They are not fitted to anyone's data.
DECISION_MS = 2_500
READING_MS_PER_WORD = 200
LOG_RT_SD_BETWEEN = 0.2
LOG_RT_SD_WITHIN = 0.3
PROBE_ACCURACY = 0.9
DEFAULT_MEAN = 50


@dataclass(frozen=True)
class Response:
    """One simulated trial. `judgment` and `rt_ms` are None if the deadline passed."""

    judgment: int | None
    rt_ms: float | None
    remembers: bool


@dataclass(frozen=True)
class Responses:
    """Whole-number judgments and times, whatever the deadline, as [participant, trial]."""

    judgment: Integers
    rt_ms: Integers
    remembers: Flags


def respond(
    study: Study, questions: Sequence[Question], *, participant: int, seed: int = 0
) -> list[Response]:
    """One participant's responses. Those with the same `seed` share any item effects."""
    rng = named_rng(f"{study.name}/{participant}", seed)
    if study.model is not None and study.practice_question in questions:
        # The practice item is not analysed, so the corpus need not know it.
        questions = [study.questions[0] if q == study.practice_question else q for q in questions]
    distinct = list(dict.fromkeys(questions))
    asked = np.array([[distinct.index(question) for question in questions]], dtype=np.int64)
    drawn = draw_responses(study, distinct, asked, rng, seed=seed)
    deadline_ms = study.trial.deadline_ms or np.inf
    return [
        Response(int(judgment), float(rt_ms), bool(remembers))
        if rt_ms <= deadline_ms
        else Response(None, None, bool(remembers))
        for judgment, rt_ms, remembers in zip(
            drawn.judgment[0], drawn.rt_ms[0], drawn.remembers[0], strict=True
        )
    ]


def draw_responses(
    study: Study,
    questions: Sequence[Question],
    asked: Integers,
    rng: np.random.Generator,
    *,
    seed: int,
) -> Responses:
    """Responses to `questions[asked[participant, trial]]`. `seed` fixes the item effects."""
    if study.model is None or study.simulation.means:
        judgments = _stated_judgments(study, questions, asked, rng, seed)
    else:
        judgments = _sampled_judgments(study, questions, asked, rng)
    return Responses(
        judgment=np.rint(judgments).clip(0, 100).astype(np.int64),
        rt_ms=np.rint(_response_times(study, questions, asked, rng)).astype(np.int64),
        remembers=rng.random(asked.shape) < PROBE_ACCURACY,
    )


def _sampled_judgments(
    study: Study, questions: Sequence[Question], asked: Integers, rng: np.random.Generator
) -> Floats:
    order = np.argsort(asked, axis=None, kind="stable")
    ends = np.bincount(asked.ravel(), minlength=len(questions)).cumsum()
    places = dict(zip(questions, np.split(order, ends[:-1]), strict=True))
    samples, judgments = [model_settings(study).samples], np.empty(asked.size)
    for item in item_queries(study, questions):
        for question, query in item.queries.items():
            where = places[question]
            judgments[where] = sample_judgments(item.space, query, samples, len(where), rng)[:, 0]
    return 100 * judgments.reshape(asked.shape)


def _stated_judgments(
    study: Study,
    questions: Sequence[Question],
    asked: Integers,
    rng: np.random.Generator,
    seed: int,
) -> Floats:
    """A mixed model with independent intercepts, and slopes against the baseline condition."""
    stated, names = study.simulation, list(study.conditions)
    sloped = np.array(names) != study.baseline

    def effects(source: np.random.Generator, count: int, sd: float, slope_sd: float) -> Floats:
        slopes = source.normal(0, slope_sd, (count, len(names))) * sloped
        return np.asarray(source.normal(0, sd, (count, 1)) + slopes)

    means = np.array([stated.means.get(name, DEFAULT_MEAN) for name in names])

    def of_items(asking: Sequence[Question]) -> dict[str, Floats]:
        return {
            item: effects(named_rng(f"item {item}", seed), 1, stated.item_sd, stated.item_slope_sd)[
                0
            ]
            for item in dict.fromkeys(question.item for question in asking)
        }

    if stated.same_items:
        means = means - np.mean(list(of_items(study.questions).values()), axis=0)
    by_item = {item: means + own for item, own in of_items(questions).items()}
    condition = np.array([names.index(question.condition) for question in questions])
    cells = np.array([by_item[q.item][c] for q, c in zip(questions, condition, strict=True)])
    people = effects(rng, len(asked), stated.participant_sd, stated.participant_slope_sd)
    expected = cells[asked] + np.take_along_axis(people, condition[asked], axis=1)
    return np.asarray(rng.normal(expected, stated.residual_sd))


def _response_times(
    study: Study, questions: Sequence[Question], asked: Integers, rng: np.random.Generator
) -> Floats:
    """Log-normal times: longer for longer questions, and hurried by a deadline."""
    n_words = np.array([len(question.text.split()) for question in questions])
    unhurried = DECISION_MS + READING_MS_PER_WORD * n_words
    medians = 1 / (1 / unhurried + 1 / (study.trial.deadline_ms or np.inf))
    pace = rng.normal(0, LOG_RT_SD_BETWEEN, (len(asked), 1))
    return np.asarray(medians[asked] * rng.lognormal(pace, LOG_RT_SD_WITHIN, asked.shape))
