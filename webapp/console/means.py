"""Each condition's mean judgment. It is worked out only when asked for, and never kept."""

import math
from dataclasses import dataclass

from sqlalchemy import Connection, Double, cast, func, select

from hunchlab.webapp.console.counts import in_group
from hunchlab.webapp.data.records import IS_EXPORTED
from hunchlab.webapp.store.schema import participants, trials


@dataclass(frozen=True)
class Mean:
    """The mean of the participants' own means. One participant gives no standard error."""

    participants: int
    mean: float
    se: float | None


def condition_means(db: Connection, study: str, version: str, kind: str) -> dict[str, Mean]:
    """By condition, over the timely answers of exported finishers. No exclusion rule runs."""
    own = (
        select(trials.c.condition, cast(func.avg(trials.c.judgment), Double).label("mean"))
        .select_from(participants.join(trials))
        .where(in_group(study, kind), participants.c.version == version)
        .where(IS_EXPORTED, participants.c.stage == "finished")
        .where(trials.c.judgment.is_not(None))
        .group_by(participants.c.id, trials.c.condition)
        .subquery()
    )
    moments = select(
        own.c.condition, func.count(), func.avg(own.c.mean), func.avg(own.c.mean * own.c.mean)
    )
    return {
        condition: Mean(n, mean, math.sqrt(max(0, square - mean**2) / (n - 1)) if n > 1 else None)
        for condition, n, mean, square in db.execute(moments.group_by(own.c.condition))
    }
