"""Take IDs out of the text that participants typed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sqlalchemy import Connection, bindparam, select, union_all

from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.schema import erased_identities, participants

MASK = "[ID]"
# A shorter ID, such as 7, is more likely a plain word when someone other than its owner types it.
DISTINCT_CHARS = 5
# A longer one is no accident even with other letters run into it.
UNMISTAKABLE_CHARS = 8
HASHES_AT_ONCE = 500

# Masked whoever they belong to, since people mistype their IDs and have other accounts.
_ID_SHAPES = re.compile(
    r"""
    (?<![\w.+-]) [\w.+-]+ @ [\w-]+ (?:\.[\w-]+)+  # an e-mail address
    | (?i: [0-9a-f]{20,} )                        # Prolific and Connect
    | \b [A3] (?=[A-Z]*\d) [A-Z0-9]{11,29} \b     # MTurk's workers and assignments
    """,
    re.VERBOSE,
)
_WORDS = [re.compile(rf"\w(?:[\w{inner}]*\w)?") for inner in (".@+'-", ".-", "-", "")]
_KNOWN = union_all(
    *(
        select(table.c.identity).where(table.c.identity.in_(bindparam("hashes", expanding=True)))
        for table in (participants, erased_identities)
    )
)
_OWN = select(*participants.c["id", "recruiter_id", "completion_code", "recruiter_details"]).where(
    participants.c.id.in_(bindparam("rows", expanding=True))
)


def mask(text: str, ids: Iterable[str]) -> str:
    """`text` without the given IDs, in any letter case."""
    for one in sorted(ids, key=len, reverse=True):
        if one.casefold() in text.casefold():
            pattern = re.escape(one)
            if len(one) < UNMISTAKABLE_CHARS:
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            text = re.sub(pattern, MASK, text, flags=re.IGNORECASE)
    return text


class Redactor:
    """Finds anyone's ID by its keyed hash, so it knows erased people and holds no list of IDs."""

    def __init__(self, db: Connection, signatures: Signatures) -> None:
        self._db = db
        self._signatures = signatures
        self._recruiters = db.scalars(select(participants.c.recruiter).distinct()).all()

    def redact(self, texts: Sequence[str | None], writers: Sequence[int]) -> list[str | None]:
        """Each text without its writer's IDs, other participants' IDs and e-mail addresses.

        `writers` has the row number of each text's participant.
        """
        known = self._ids_among(_words(" ".join(filter(None, texts))))
        written = list(zip(texts, writers, strict=True))
        own = dict(self._own_ids({row for text, row in written if text}))
        return [
            text
            and mask(_ID_SHAPES.sub(MASK, text), [*own[row], *(known and known & _words(text))])
            for text, row in written
        ]

    def _own_ids(self, rows: set[int]) -> Iterator[tuple[int, list[str]]]:
        """All that ties each of these participants to the recruiter's records."""
        for row, recruiter_id, code, details in self._db.execute(_OWN, {"rows": list(rows)}):
            # Details without a digit are settings, whose words may well occur in a comment.
            ids = [text for text in details.values() if any(map(str.isdigit, text))]
            yield row, list(filter(None, [recruiter_id, code, *ids]))

    def _ids_among(self, words: set[str]) -> set[str]:
        hashed = (
            (self._signatures.identity(recruiter, word), word)
            for recruiter in self._recruiters
            for word in words
        )
        found = set()
        while some := dict(islice(hashed, HASHES_AT_ONCE)):
            found |= {some[known] for known in self._db.scalars(_KNOWN, {"hashes": list(some)})}
        return found


def _words(text: str) -> set[str]:
    """What might be an ID, with and without the punctuation that IDs can hold."""
    distinct = " ".join(set(text.split()))
    found = {word for shape in _WORDS for word in shape.findall(distinct)}
    return {word for word in found if len(word) >= DISTINCT_CHARS}
