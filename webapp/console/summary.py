"""What the console's pages say of one study, read from its tally."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from hunchlab.experiments.costs import hourly_cents
from hunchlab.webapp.console import charts
from hunchlab.webapp.console.studies import Listed
from hunchlab.webapp.console.tallies import IN_GROUP, NEWEST_FIRST, Group
from hunchlab.webapp.console.tally import Tally, status
from hunchlab.webapp.editions import Edition
from hunchlab.webapp.store.controls import Controls
from hunchlab.webapp.store.schema import participants, trials

LATEST = 10

person = participants.c
_STORED = select(func.count()).where(trials.c.participant_id == person.id).scalar_subquery()
_LATEST = (
    select(*person["participant", "stage", "flags", "comments", "currency", "bonus_cents"])
    .add_columns(*person["consented_at", "last_seen_at", "finished_at"], _STORED.label("trials"))
    .where(IN_GROUP)
    .order_by(*NEWEST_FIRST)
    .limit(LATEST)
)


@dataclass(frozen=True)
class Counts:
    """Where those who consented are now."""

    statuses: Counter[str]

    @property
    def consented(self) -> int:
        return self.statuses.total()

    @property
    def began(self) -> int:
        """Those who reached the trials. It is not known how far a withdrawn person came."""
        return self.finished + self.statuses["trials"] + self.statuses["left_trials"]

    @property
    def finished(self) -> int:
        return self.statuses["finished"]

    @property
    def active(self) -> int:
        return self.statuses["check"] + self.statuses["trials"]

    @property
    def dropped_out(self) -> int:
        return self.statuses["left_check"] + self.statuses["left_trials"]

    @property
    def places_taken(self) -> int:
        return self.finished + self.active


@dataclass(frozen=True)
class HourlyRate:
    """Mean pay over the median duration, of those who reached the end."""

    currency: str
    base_cents: int
    total_cents: int


def counts(tally: Tally) -> Counts:
    return Counts(+tally.statuses)


def state(listed: Listed, controls: Controls, people: Counts) -> str:
    """What a newcomer would meet: open, paused, full or closed."""
    if not listed.is_served:
        return "closed"
    if controls.paused:
        return "paused"
    return "full" if controls.cap is not None and people.places_taken >= controls.cap else "open"


def taken_versions(tally: Tally, served: list[str]) -> list[str]:
    """Those of `served` that someone finished."""
    taken = {version for version, _, _ in +tally.cells}
    return [version for version in served if version in taken]


def arrivals(group: Group) -> charts.Histogram | None:
    return None if group.last_at is None else charts.arrivals(group.tally, group.last_at)


def figures(group: Group, edition: Edition) -> dict[str, Any]:
    """The numbers and charts of a study's page. `edition` is the version whose cells are shown."""
    tally = group.tally
    seconds = charts.Distribution(tally.durations_s)
    median_s = seconds.median if seconds.size else None
    conditions = dict.fromkeys([*edition.study.conditions, *+tally.trials])
    return {
        "counts": counts(tally),
        "median_s": median_s,
        "rates": _hourly_rates(tally, median_s) if median_s else [],
        "arrivals": arrivals(group),
        "durations": charts.durations(seconds) if seconds.size else None,
        "balance": charts.balance(tally, edition.study, edition.version),
        "timeouts": {name: (tally.timeouts[name], tally.trials[name]) for name in conditions},
        "n_trials": tally.trials.total(),
        "run_flags": (+tally.run_flags).most_common(),
        "trial_flags": (+tally.trial_flags).most_common(),
    }


def latest(db: Connection, study: str, kind: str, *, idle_since: int) -> list[dict[str, Any]]:
    """The newest participants, under their pseudonyms and without their judgments."""
    return [
        row._asdict() | {"status": status(row.stage, is_idle=row.last_seen_at <= idle_since)}
        for row in db.execute(_LATEST, {"study": study, "kind": kind})
    ]


def _hourly_rates(tally: Tally, median_s: float) -> list[HourlyRate]:
    rates = []
    for currency, people in (+tally.earners).items():
        base, minutes = tally.base_cents[currency], people * median_s / 60
        total = base + tally.bonus_cents[currency]
        rates.append(
            HourlyRate(currency, hourly_cents(base, minutes), hourly_cents(total, minutes))
        )
    return rates
