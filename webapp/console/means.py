"""Each condition's mean outcome. It is worked out only when asked for, and never cached."""

import math
from dataclasses import dataclass
from statistics import fmean, stdev

from sqlalchemy import Connection, func, select

from hunchlab.webapp.console.counts import condition_of, in_group, person
from hunchlab.webapp.data.records import IS_EXPORTED
from hunchlab.webapp.store.schema import participants, trials
from hunchlab.webapp.studies.versions import StudyVersion


@dataclass(frozen=True)
class Mean:
    """The mean of the participants' own means. One participant gives no standard error."""

    participants: int
    mean: float
    se: float | None


def condition_means(db: Connection, served: StudyVersion, kind: str) -> dict[str, Mean | None]:
    """By condition, over the timely answers of exported finishers. No exclusion rule runs.

    It is empty unless the outcome is a number.
    """
    study, outcome = served.study, served.study.outcome
    if outcome.scale is None:
        return {}
    level = trials.c.levels[study.main_factor or ""].as_string()
    answers = (
        select(
            person.id,
            func.coalesce(level, trials.c.block).label("condition"),
            trials.c.answers[outcome.name, "value"].as_float().label("value"),
        )
        .select_from(participants.join(trials))
        .where(in_group(served.name, kind), person.version == served.version)
        .where(IS_EXPORTED, person.stage == "finished")
        .subquery()
        .c
    )
    own: dict[str, list[float]] = {
        condition_of(study, cell.block.name, cell.levels): []
        for cell in study.timeline.cells
        if any(question.name == outcome.name for question in cell.block.questions)
    }
    query = select(answers.condition, func.avg(answers.value)).where(answers.value.is_not(None))
    for condition, mean in db.execute(query.group_by(answers.id, answers.condition)):
        own[condition].append(mean)
    return {condition: _mean(means) if means else None for condition, means in own.items()}


def _mean(means: list[float]) -> Mean:
    n = len(means)
    return Mean(n, fmean(means), stdev(means) / math.sqrt(n) if n > 1 else None)
