"""Count a study's participants. The console counts those whom an export holds, and no others."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, and_, cast, false, func, or_, select

from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Levels
from hunchlab.webapp.data.records import HAS_ITEM, IS_EXPORTED, status
from hunchlab.webapp.store.schema import participants, trials

person = participants.c
# A version, a block, an item and its levels.
CellKey = tuple[str, str, str, frozenset[tuple[str, str]]]


@dataclass
class Counts:
    """All that the console shows of a study's people, or of its bots. It holds no answer."""

    statuses: Counter[str] = field(default_factory=Counter)  # As an export's `status`.
    left_out: Counter[str] = field(default_factory=Counter)  # By status. They are in nothing else.
    began: int = 0  # Those who reached the trials.
    # When each person consented, and whether they went on to finish.
    arrivals: list[tuple[int, bool]] = field(default_factory=list)
    trials: Counter[str] = field(default_factory=Counter)  # By condition, as is the next.
    timeouts: Counter[str] = field(default_factory=Counter)
    trial_flags: Counter[str] = field(default_factory=Counter)
    # The rest count only those who finished.
    durations_ms: list[int] = field(default_factory=list)
    earners: Counter[str] = field(default_factory=Counter)  # By currency, as are the next two.
    base_cents: Counter[str] = field(default_factory=Counter)
    bonus_cents: Counter[str] = field(default_factory=Counter)
    run_flags: Counter[str] = field(default_factory=Counter)
    cells: Counter[CellKey] = field(default_factory=Counter)

    @property
    def consented(self) -> int:
        return self.statuses.total()

    @property
    def finished(self) -> int:
        return self.statuses["finished"]

    @property
    def enrolled(self) -> int:
        """Everyone with a row, exported or not."""
        return self.consented + self.left_out.total()


def in_group(study: str, kind: str) -> ColumnElement[bool]:
    return and_(person.study == study, person.kind == kind)


def condition_of(study: Study, block: str, levels: Levels) -> str:
    """A block that the study's main factor does not vary is a condition of its own."""
    return levels.get(study.main_factor or "", block)


def count_group(
    db: Connection, group: ColumnElement[bool], study_of: Callable[[str], Study], *, idle_since: int
) -> Counts:
    counts = Counts()
    counts.left_out.update(db.scalars(select(status(idle_since)).where(group, ~IS_EXPORTED)))
    _count_people(db, counts, group & IS_EXPORTED, idle_since)
    for version in db.scalars(select(person.version).where(group).distinct()).all():
        _count_trials(db, counts, group & IS_EXPORTED, version, study_of(version))
    return counts


def _count_people(
    db: Connection, counts: Counts, chosen: ColumnElement[bool], idle_since: int
) -> None:
    query = select(
        status(idle_since),
        *person["stage", "consented_at", "finished_at", "flags"],
        *person["currency", "base_cents", "bonus_cents"],
    ).where(chosen)
    for state, stage, consented_at, finished_at, flags, currency, base, bonus in db.execute(query):
        counts.statuses[state] += 1
        counts.began += stage in ("trials", "finished")
        counts.arrivals.append((consented_at, stage == "finished"))
        if stage == "finished":
            counts.durations_ms.append(max(0, finished_at - consented_at))
            counts.earners[currency] += 1
            counts.base_cents[currency] += base
            counts.bonus_cents[currency] += bonus
            counts.run_flags.update(flags.split())
    counts.arrivals.sort()
    counts.durations_ms.sort()


def _count_trials(
    db: Connection, counts: Counts, chosen: ColumnElement[bool], version: str, study: Study
) -> None:
    timed = {q.name for block in study.timeline.analysed for q in block.questions if q.deadline_ms}
    late = (trials.c.answers[name, "timed_out"].as_boolean() for name in timed)
    kinds = (person.stage, *trials.c["block", "item", "flags"], cast(trials.c.levels, Text))
    query = (
        select(*kinds, func.count(), func.count().filter(or_(false(), *late)))
        .select_from(participants.join(trials))
        .where(chosen, person.version == version, HAS_ITEM)
        .group_by(*kinds)
    )
    rows: Any = db.execute(query)
    for stage, block, item, flags, stored_levels, count, timeouts in rows:
        levels = json.loads(stored_levels)
        condition = condition_of(study, block, levels)
        counts.trials[condition] += count
        counts.timeouts[condition] += timeouts
        counts.trial_flags.update(dict.fromkeys(flags.split(), count))
        if stage == "finished":
            counts.cells[version, block, item, frozenset(levels.items())] += count
