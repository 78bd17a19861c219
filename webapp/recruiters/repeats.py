"""Keep one finished run from being handed in to two listings, each of which would pay for it."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from hunchlab.experiments.study import Study
from hunchlab.webapp.errors import Refusal
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.recruiters.interface import Entry, Outcome, Recruiter
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.prepared import fetch
from hunchlab.webapp.store.schema import participants

_FINISHED = select(participants.c.recruiter_details).where(
    participants.c.study == bindparam("study"),
    participants.c.identity == bindparam("identity"),
    participants.c.finished_at.is_not(None),
)


@dataclass(frozen=True)
class WithoutRepeats:
    """`recruiter`, but turning away anyone who finished the study through another listing.

    They would go straight to their last screen, and the recruiter approves by itself in the end.
    """

    service: str
    recruiter: Recruiter
    signatures: Signatures
    store: Store

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        entry = self.recruiter.identify(study, query)
        if entry.recruiter_id and (listing := entry.details.get("listing")):
            identity = self.signatures.identity(self.service, entry.recruiter_id)
            with self.store.reading() as db:
                runs = fetch(db, _FINISHED, {"study": study.name, "identity": identity})
            if any(details.get("listing", listing) != listing for [details] in runs):
                raise Refusal("took_part")
        return entry

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        return self.recruiter.exit(study, entry, outcome, code)
