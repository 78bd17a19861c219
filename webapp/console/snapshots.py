"""Read all that the console shows of a study at one moment, and cache a large one's briefly."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cachetools import TLRUCache, cached
from sqlalchemy import ColumnElement, Connection, select

from hunchlab.experiments.study import Study
from hunchlab.webapp.console.counts import Counts, count_group, in_group, person
from hunchlab.webapp.data.records import Records
from hunchlab.webapp.data.redaction import Redactor
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.payments.ledger import Balance, balances
from hunchlab.webapp.store.slots import count_places_taken

LATEST = 10
# A snapshot is cached one second for each so many participants, so a small study's is never stale.
PARTICIPANTS_PER_SECOND = 5000
LONGEST_CACHED_S = 30
STUDIES_CACHED = 16

# An export's batch also holds the recruiter's IDs, which no page shows.
_SHOWN = (
    *("participant", "status", "stage", "consented_at", "duration_s", "trials"),
    *("currency", "bonus_cents", "flags"),
)


@dataclass(frozen=True)
class Snapshot:
    """`counts` and `latest` are by kind of participant: `person` or `bot`."""

    counts: dict[str, Counts]
    latest: dict[str, list[dict[str, Any]]]
    places_taken: int
    balances: list[Balance]

    @property
    def default_kind(self) -> str:
        has_only_bots = self.counts["bot"].enrolled and not self.counts["person"].enrolled
        return "bot" if has_only_bots else "person"


class Snapshots:
    """One server process's cache."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._cached = cached(TLRUCache(STUDIES_CACHED, _expiry))(self._read)
        # However many consoles are open, they count on one thread and one connection at a time.
        self._lock = threading.Lock()

    def of(self, study: str) -> Snapshot:
        with self._lock:
            return self._cached(study)

    def _read(self, study: str) -> Snapshot:
        context, counts, latest = self._context, {}, {}
        idle_since = context.now() - context.workspace.settings.dropout_ms
        with context.store.reading() as db:
            redactor = Redactor(db, context.signatures)

            def study_of(version: str) -> Study:
                return context.catalog.version(db, study, version).study

            for kind in ("person", "bot"):
                group = in_group(study, kind)
                counts[kind] = count_group(db, group, study_of, idle_since=idle_since)
                newest = Records(db, _newest(db, group), study_of, redactor)
                latest[kind] = list(_rows(newest, study_of, idle_since))[::-1]
            places_taken = count_places_taken(db, study, idle_since=idle_since)
            return Snapshot(counts, latest, places_taken, balances(db, study))


def _expiry(_study: object, snapshot: Snapshot, now: float) -> float:
    size = sum(counts.enrolled for counts in snapshot.counts.values())
    return now + min(size // PARTICIPANTS_PER_SECOND, LONGEST_CACHED_S)


def _newest(db: Connection, group: ColumnElement[bool]) -> ColumnElement[bool]:
    newest = select(person.id).where(group).order_by(person.id.desc()).limit(LATEST)
    return person.id.in_(db.scalars(newest).all())


def _rows(
    records: Records, study_of: Callable[[str], Study], idle_since: int
) -> Iterator[dict[str, Any]]:
    """A `remark` is the last free text in a participant's row, masked as an export masks it."""
    for batch in records.participants(idle_since=idle_since):
        columns = study_of(batch["version"][0]).codebook.participants
        typed = [batch[column.name] for column in columns if column.is_free_text]
        for n in range(len(batch["participant"])):
            yield {name: batch[name][n] for name in _SHOWN} | {"remark": typed and typed[-1][n]}
