"""Read a study's items from a table, as its author sees them."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hunchlab.errors import StudyError, TableError
from hunchlab.experiments.wording import PLACEHOLDER
from hunchlab.tables import (
    Table,
    fold,
    no_value_error,
    read_table,
    uncalculated_error,
)


def read_items(path: Path, settings: dict[str, Any], study_path: Path) -> list[dict[str, str]]:
    """The table's rows as items. `settings` is the study file, which is not yet validated."""
    if not path.is_file():
        raise StudyError(f"{study_path}: items names {path}, which does not exist. Mend the path.")
    used = _used_fields(settings)
    try:
        table = read_table(path, expected=["name", *used], required=["name", *used[:1]])
        if "name" not in table.header:
            raise TableError(f"{path} has no column called name. Add one that names each item.")
        return list(_items(table, used))
    except TableError as error:
        raise StudyError(str(error)) from error


def _used_fields(settings: dict[str, Any]) -> list[str]:
    """The item fields that participants read, as the study file spells them."""
    wordings, cue_sets = (_tables(settings.get(key)) for key in ("conditions", "cue_sets"))
    texts = [each.get("question") for each in wordings]
    texts += [trial.get("cue")] if isinstance(trial := settings.get("trial"), dict) else []
    fields = [name for text in texts for name in PLACEHOLDER.findall(str(text))]
    fields += [each["examples"] for each in wordings if isinstance(each.get("examples"), str)]
    own = [name for name in fields if not (cue_sets and all(name in each for each in cue_sets))]
    return list(dict.fromkeys([*own, *(str(name) for each in cue_sets for name in each.values())]))


def _tables(section: Any) -> list[dict[str, Any]]:
    values = section.values() if isinstance(section, dict) else ()
    return [table for table in values if isinstance(table, dict)]


def _items(table: Table, used: Collection[str]) -> Iterator[dict[str, str]]:
    # Headers are folded, so give each the spelling that the study file uses for it.
    spelling = {fold(field): field for field in used}
    for number, row in zip(table.row_numbers, table.rows, strict=True):
        item = {}
        for header, cell in zip(table.header, row, strict=True):
            if header in spelling:
                item[spelling[header]] = _as_shown(table, cell, number, spelling[header])
            elif cell:
                item[header] = cell
        if "name" not in item:
            raise TableError(f"{table.path}, row {number} has no name. Name it, or remove the row.")
        yield item


def _as_shown(table: Table, cell: str, row: int, field: str) -> str:
    address = row, fold(field)
    if address in table.uncalculated:
        raise uncalculated_error(str(table.path), row, field)
    if not cell:
        raise TableError(
            f"{table.path}, row {row}: {field} is empty, but the study shows it to participants. "
            "Fill it in, or remove the row."
        )
    if table.is_gap(cell, address):
        raise no_value_error(str(table.path), row, field, cell)
    if (shown := table.shown.get(address, cell)) is None:
        raise TableError(
            f"{table.path}, row {row}: {field} is a date or a formatted number, or has more "
            "decimals than its cell shows, so participants would read something else. Format the "
            "column as Text and type it again, or save the table as CSV UTF-8."
        )
    return shown
