"""Count one block of participants. Counts add up, so a study's is the sum of its blocks'."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Integer, and_, bindparam, cast, func, select

from hunchlab.webapp.store.schema import BLOCK_SIZE, SILENCE_MS, participants, trials
from hunchlab.webapp.store.slots import UNDER_WAY

# The periods that one bar of the arrivals chart can stand for.
PERIODS_MS = tuple(60_000 * minutes for minutes in (1, 5, 15, 60, 360, 1440, 10_080, 129_600))
# Allows for a request in flight, and for servers whose clocks differ.
_MARGIN_MS = 60_000

person = participants.c
_IN_BLOCK = and_(
    person.study == bindparam("study"),
    person.kind == bindparam("kind"),
    person.id.between(bindparam("low"), bindparam("high")),
)
_PEOPLE = select(
    *person["stage", "flags", "currency", "base_cents", "bonus_cents"],
    *person["consented_at", "last_seen_at", "finished_at"],
).where(_IN_BLOCK)
_TRIAL_KINDS = (person.version, person.stage, *trials.c["item", "condition", "flags"])
_TRIALS = (
    select(*_TRIAL_KINDS, func.count(), func.sum(cast(trials.c.timed_out, Integer)))
    .select_from(participants.join(trials))
    .where(_IN_BLOCK)
    .group_by(*_TRIAL_KINDS)
)


@dataclass(frozen=True)
class Tally:
    """All that the console shows of a group of participants. It holds no judgment."""

    statuses: Counter[str] = field(default_factory=Counter)
    # By period in ms, its number since 1970, and whether the person went on to finish.
    arrivals: Counter[tuple[int, int, bool]] = field(default_factory=Counter)
    # These four count everyone who reached the end, since a later withdrawal keeps the pay.
    durations_s: Counter[int] = field(default_factory=Counter)
    earners: Counter[str] = field(default_factory=Counter)  # By currency, as are the next two.
    base_cents: Counter[str] = field(default_factory=Counter)
    bonus_cents: Counter[str] = field(default_factory=Counter)
    run_flags: Counter[str] = field(default_factory=Counter)
    trial_flags: Counter[str] = field(default_factory=Counter)
    trials: Counter[str] = field(default_factory=Counter)  # By condition, as is the next.
    timeouts: Counter[str] = field(default_factory=Counter)
    # The trials of those who finished, by version, item and condition.
    cells: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def replace(self, old: "Tally", new: "Tally") -> None:
        """Take `old` out of this sum, and put `new` in. Counts that fall to 0 keep their key."""
        for name, counter in vars(self).items():
            counter.subtract(getattr(old, name))
            counter.update(getattr(new, name))


def status(stage: str, *, is_idle: bool) -> str:
    """The stage, with `left_check` and `left_trials` for drop-outs."""
    return f"left_{stage}" if is_idle and stage in UNDER_WAY else stage


def count_block(
    db: Connection, study: str, kind: str, block: int, *, now: int, dropout_ms: int
) -> tuple[Tally, float]:
    """The block's tally, and the time until which only a recorded change can alter it."""
    low = block * BLOCK_SIZE
    chosen = {"study": study, "kind": kind, "low": low, "high": low + BLOCK_SIZE - 1}
    tally, people = Tally(), db.execute(_PEOPLE, chosen).all()
    if people:
        _count_people(tally, people, idle_since=now - dropout_ms)
        _count_trials(tally, db.execute(_TRIALS, chosen).all())
    seen = [row.last_seen_at for row in people if row.stage in UNDER_WAY]
    if any(at > now - SILENCE_MS - _MARGIN_MS for at in seen):
        return tally, -math.inf  # Their next request will not be recorded as a change.
    return tally, min((at + dropout_ms for at in seen if at + dropout_ms > now), default=math.inf)


def _count_people(tally: Tally, people: Sequence[Any], *, idle_since: int) -> None:
    minutes: Counter[tuple[int, bool]] = Counter()
    for stage, flags, currency, base, bonus, consented_at, last_seen_at, finished_at in people:
        tally.statuses[status(stage, is_idle=last_seen_at <= idle_since)] += 1
        minutes[consented_at // 60_000, stage == "finished"] += 1
        if flags:
            tally.run_flags.update(flags.split())
        if finished_at is not None:
            tally.durations_s[max(0, round((finished_at - consented_at) / 1000))] += 1
            tally.earners[currency] += 1
            tally.base_cents[currency] += base
            tally.bonus_cents[currency] += bonus
    for (minute, finished), count in minutes.items():
        for period_ms in PERIODS_MS:
            tally.arrivals[period_ms, minute * 60_000 // period_ms, finished] += count


def _count_trials(tally: Tally, groups: Sequence[Any]) -> None:
    for version, stage, item, condition, flags, count, timeouts in groups:
        tally.trials[condition] += count
        tally.timeouts[condition] += timeouts
        for flag in flags.split():
            tally.trial_flags[flag] += count
        if stage == "finished":
            tally.cells[version, item, condition] += count
