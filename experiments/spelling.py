"""How a value is spelled in the CSV files of an export or a simulation."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from hunchlab.experiments.columns import Column, spreadsheet_text

# A spreadsheet that expects another separator starts a new cell at these, quoted or not.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[=+\-@])')

Speller = Callable[[Any], Any]


def spell(value: Any) -> Any:
    """A boolean as R writes it, and text so that a spreadsheet does not run it."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return spreadsheet_text(value) if isinstance(value, str) else value


def speller(column: Column) -> Speller | None:
    """What spells the column's values, unless they are numbers."""
    if column.is_free_text:
        return lambda typed: _INNER_FORMULA.sub("'", spell(typed))
    return {"text": spell, "boolean": spell, "time": _spell_time}.get(column.type)


def _spell_time(ms: int) -> str:
    return datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds")
