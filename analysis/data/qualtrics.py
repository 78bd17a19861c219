"""Find the responses in a Qualtrics export, which has more than one row of headers."""

from collections.abc import Mapping

import pandas as pd

from hunchlab.analysis.data.columns import Cells
from hunchlab.analysis.data.selection import keep_rows

# The second row has each question's wording, and these for Qualtrics' own columns.
_WORDING = {"responseid": "Response ID", "startdate": "Start Date", "recordeddate": "Recorded Date"}
_TRIED_OUT = ("preview", "test")


def response_rows(cells: dict[str, Cells]) -> tuple[dict[str, Cells], list[str]]:
    """Without the rows of wording and of import IDs, or previews. Other tables stay as they are."""
    if (headers := _header_rows(cells)) is None or not headers.any():
        return cells, []
    tried = pd.Series(False, headers.index)
    if "distributionchannel" in cells:
        tried |= cells["distributionchannel"].text.isin(_TRIED_OUT)
    if "status" in cells:
        tried |= cells["status"].text.isin(["Survey Preview", "Survey Test"])
    note = f"{tried.sum():,} of the Qualtrics responses are previews or tests, and are left out."
    return keep_rows(cells, ~headers & ~tried), [note] if tried.any() else []


def _header_rows(cells: Mapping[str, Cells]) -> pd.Series | None:
    """They come again wherever two exports were joined."""
    found = None
    for header, column in cells.items():
        if found is None:
            found = pd.Series(False, column.text.index)
        if any(cell.startswith('{"ImportId"') for cell in column.text.iloc[:2]):
            import_ids = column.text.str.startswith('{"ImportId"')
            # A response never stands just above, unless someone has removed the row of wording.
            has_wording = not import_ids.iloc[0]
            return import_ids | (import_ids.shift(-1, fill_value=False) & has_wording)
        if header in _WORDING:
            found |= column.text == _WORDING[header]
    return found
