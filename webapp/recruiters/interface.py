"""All that the server needs from a recruiter: who has arrived, and how they leave."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from hunchlab.experiments.study import Study
from hunchlab.webapp.protocol import Exit
from hunchlab.webapp.refusals import Refusal

Outcome = Literal["finished", "declined", "failed", "withdrawn"]

# Every service writes its placeholders with brackets, braces, `%` or `$`, which this leaves out.
_ID = re.compile(r"\w[\w .@+'-]{0,127}")
_NOT_IDS = {"undefined", "null", "none", "nan"}


@dataclass(frozen=True)
class Entry:
    """Who a link says has arrived. Without an ID, each arrival counts as a new person."""

    recruiter_id: str | None
    details: dict[str, str] = field(default_factory=dict)


class Recruiter(Protocol):
    """Previews and bots never reach a recruiter, so they can be given no completion code.

    Those that can also publish a study and pay for it have an `Account`.
    """

    def identify(self, study: Study, query: Mapping[str, str]) -> Entry:
        """Read the entry link's parameters, or raise a `Refusal`."""

    def exit(self, study: Study, entry: Entry, outcome: Outcome, code: str | None) -> Exit:
        """The way back. `code` is the participant's own, and exists once they have finished."""


def parameter(query: Mapping[str, str], name: str) -> str | None:
    """A link's parameter, however the researcher capitalised its name."""
    return next((value for key, value in query.items() if key.lower() == name.lower()), None)


def listing_detail(query: Mapping[str, str], name: str) -> dict[str, str]:
    """The listing that a link came from, for `Entry.details`, if its parameter `name` says."""
    listing = parameter(query, name) or ""
    return {"listing": listing} if _ID.fullmatch(listing) else {}


def checked_id(text: str | None, what: str = "participant ID") -> str:
    """An ID from a link, unless it is missing or a placeholder that was never filled in."""
    text = (text or "").strip()
    if not _ID.fullmatch(text) or text.lower() in _NOT_IDS:
        raise Refusal("bad_id")
    return text
