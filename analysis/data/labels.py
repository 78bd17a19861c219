"""Which spellings are one label, and the order in which labels come."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from hunchlab.errors import TableError
from hunchlab.experiments.columns import spreadsheet_text
from hunchlab.tables import fold

# In anything shorter, such as the B of P(A|B) or the genotype Aa, case often carries meaning.
SHORTEST_WORD = 3
# Two spellings that so many participants each have are a factor of the design, and no slip.
DESIGNED_SHARE = 0.9
_NUMBER = re.compile(
    r"((?:(?<!\w)[-−])?(?:[1-9]\d*(?:,\d{3})+(?!\d)|\d+(?:[.,]\d+)?|(?<!\w)\.\d+))"
)


def natural_key(label: str) -> tuple[list[str | float], str]:
    """Sorts without regard to case, and numbers by their size: 5, 10, load2, load10."""
    parts = _NUMBER.split(label.casefold())
    return [_size(part) if index % 2 else part for index, part in enumerate(parts)], label


def _size(number: str) -> float:
    grouped = re.fullmatch(r"[-−]?[1-9]\d*(,\d{3})+", number)
    return float(number.replace(",", "" if grouped else ".").replace("−", "-"))


def one_spelling(
    labels: pd.Series, known: Collection[str] = (), participants: pd.Series | None = None
) -> tuple[pd.Series, list[str]]:
    """The labels with differences of case, spacing and a final full stop merged, and notes of that.

    Each takes its spelling in `known`, or else its commonest one. An ambiguous merge is an error.
    """
    counts = labels.value_counts()
    chosen = {spreadsheet_text(label): label for label in known} | {label: label for label in known}
    declared, found = defaultdict(list), defaultdict(list)
    for label in known:
        declared[_key(label)].append(label)
    for label in sorted(counts.index, key=lambda label: (counts[label], label), reverse=True):
        if label not in chosen:
            found[_key(label)].append(label)
    merged = []
    for key, spellings in found.items():
        if len(declared[key]) > 1:
            raise _ambiguous(labels, spellings[0], declared[key][0])
        if not declared[key]:
            _refuse_ambiguous(labels, spellings, participants)
        kept = declared[key][0] if declared[key] else " ".join(spellings[0].split())
        chosen |= dict.fromkeys(spellings, kept)
        merged += [label for label in spellings if label != kept]
    changes = "; ".join(f"{label!r} as {chosen[label]!r} ({counts[label]:,})" for label in merged)
    note = f"These spellings of {labels.name} were read as one, in so many trials: {changes}."
    return labels.map(chosen), [note] if merged else []


def _refuse_ambiguous(
    labels: pd.Series, spellings: list[str], participants: pd.Series | None
) -> None:
    first, *others = spellings
    for other in others:
        if _bare(first) == _bare(other):
            continue
        designed = False
        if participants is not None:
            one, two = (set(participants[labels == label]) for label in (first, other))
            designed = len(one & two) >= max(2, DESIGNED_SHARE * len(one | two))
        if designed or not is_restyled(_bare(first), _bare(other)):
            raise _ambiguous(labels, other, first)


def is_restyled(one: str, other: str) -> bool:
    """Whether the two differ as `Packed` and `PACKED` do: in the style of a whole, long word."""
    words = zip(re.findall(r"[^\W\d_]+", one), re.findall(r"[^\W\d_]+", other), strict=False)
    changed = [word for pair in words if pair[0] != pair[1] for word in pair]
    return (
        one.lower() == other.lower()
        and any(len(word) >= SHORTEST_WORD for word in changed)
        and all(word.islower() or word.isupper() or word.istitle() for word in changed)
    )


def _ambiguous(labels: pd.Series, one: str, other: str) -> TableError:
    return TableError(
        f"The column {labels.name} has {one!r}, which may or may not mean {other!r}. Spell them "
        "alike if they are one, or else rename one so that more than its letter case differs."
    )


def _bare(label: str) -> str:
    """The label without its spacing and final full stop. Superscripts stay as they are."""
    narrow = re.sub("[！-～]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), label)
    return "_".join(unicodedata.normalize("NFC", narrow).split()).removesuffix(".")


def _key(label: str) -> str:
    return fold(label).removesuffix(".")
