"""The rows of `items.csv`: each item of each version, with its own fields."""

from collections.abc import Iterator, Mapping

from hunchlab.experiments.columns import ITEM_COLUMNS, Column, spreadsheet_text
from hunchlab.experiments.study import Study
from hunchlab.webapp.data.records import Batch


def item_table(versions: Mapping[str, Study]) -> tuple[list[Column], Batch]:
    rows = [row for version, study in versions.items() for row in _rows(version, study)]
    batch: dict[str, list[str | None]] = {
        column.name: [keys[place] for keys, _ in rows] for place, column in enumerate(ITEM_COLUMNS)
    }
    columns, taken = list(ITEM_COLUMNS), set(batch)
    for field in dict.fromkeys(field for _, item in rows for field in item):
        name = spreadsheet_text(field)
        while not name or name.casefold() in taken:
            name = f"item_{name}"
        taken.add(name.casefold())
        columns.append(Column(name, "text", f"The item's field “{field}”."))
        batch[name] = [item.get(field) for _, item in rows]
    return columns, batch


def _rows(version: str, study: Study) -> Iterator[tuple[tuple[str, ...], Mapping[str, str]]]:
    """An item has a row for each label that it gets in `trials.csv`, so that the tables join."""
    items = {(cell.block.name, cell.item): cell.source for cell in study.timeline.cells}
    return (((study.name, version, *key), item) for key, item in items.items())
