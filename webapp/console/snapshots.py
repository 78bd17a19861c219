"""Read all that the console shows of a study at one moment, and keep a large one's for a while."""

import threading
from dataclasses import dataclass
from typing import Any

from cachetools import TLRUCache, cached
from sqlalchemy import Connection, select

from hunchlab.webapp.console.counts import Counts, count_group, in_group, person
from hunchlab.webapp.data.records import participant_batches
from hunchlab.webapp.data.redaction import Redactor
from hunchlab.webapp.participant.context import Context
from hunchlab.webapp.payments.ledger import Balance, balances
from hunchlab.webapp.store.slots import count_places_taken

LATEST = 10
# A snapshot is kept one second for each so many participants, so a small study's is never stale.
PARTICIPANTS_PER_SECOND = 5000
LONGEST_KEPT_S = 30
STUDIES_KEPT = 16

# An export's batch also holds the recruiter's IDs, which no page shows.
_SHOWN = (
    *("participant", "status", "stage", "consented_at", "duration_s", "trials"),
    *("currency", "bonus_cents", "flags", "comments"),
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
        self._cached = cached(TLRUCache(STUDIES_KEPT, _expiry))(self._read)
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
            for kind in ("person", "bot"):
                counts[kind] = count_group(db, study, kind, idle_since=idle_since)
                latest[kind] = _latest(db, study, kind, redactor, idle_since)
            places_taken = count_places_taken(db, study, idle_since=idle_since)
            return Snapshot(counts, latest, places_taken, balances(db, study))


def _expiry(_study: object, snapshot: Snapshot, now: float) -> float:
    size = sum(counts.enrolled for counts in snapshot.counts.values())
    return now + min(size // PARTICIPANTS_PER_SECOND, LONGEST_KEPT_S)


def _latest(
    db: Connection, study: str, kind: str, redactor: Redactor, idle_since: int
) -> list[dict[str, Any]]:
    """The newest participants first, with their words masked as an export masks them."""
    newest = select(person.id).where(in_group(study, kind)).order_by(person.id.desc()).limit(LATEST)
    chosen = person.id.in_(db.scalars(newest).all())
    return [
        dict(zip(_SHOWN, row, strict=True))
        for batch in participant_batches(db, chosen, redactor, idle_since=idle_since)
        for row in zip(*(batch[name] for name in _SHOWN), strict=True)
    ][::-1]
