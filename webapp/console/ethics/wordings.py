"""Every way in which a block's text reads, over its items and levels."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from hunchlab.experiments.markup import Node
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.timeline import Cell, Levels, Timeline
from hunchlab.experiments.wording import substitute
from hunchlab.webapp.studies.versions import StudyVersion

MAX_WORDINGS = 1_000

# A question's name, one of its settings, and whether that is a list of texts.
Key = tuple[str, str, bool]


def block_wordings(served: StudyVersion, block: Block) -> dict[str, Any]:
    """A row for each distinct wording, with only the texts that differ between rows."""
    cells = list(islice(_distinct_cells(served.study.timeline, block), MAX_WORDINGS + 1))
    texts = [_texts(served, cell) for cell in cells[:MAX_WORDINGS]]
    varying = [key for key, first in texts[0].items() if any(row[key] != first for row in texts)]
    rows = [
        {
            "label": [cell.item, *named_levels(cell.levels)],
            "texts": [_text(key, row[key]) for key in varying],
        }
        for cell, row in zip(cells, texts, strict=False)
    ]
    return {"rows": rows if varying else [], "is_cut": len(cells) > MAX_WORDINGS}


def named_levels(levels: Levels) -> list[str]:
    return [f"{factor} = {level}" for factor, level in levels.items()]


def _distinct_cells(timeline: Timeline, block: Block) -> Iterator[Cell]:
    seen = set()
    for cell in timeline.cells_of(block):
        if (said := _said(cell)) not in seen:
            seen.add(said)
            yield cell


def _said(cell: Cell) -> tuple[str, ...]:
    texts = [text for each in cell.block.questions for _, text in each.texts(each.templates)]
    return tuple(substitute(text, cell.fields) for text in [cell.block.stimulus or "", *texts])


def _texts(served: StudyVersion, cell: Cell) -> dict[Key, list[Node]]:
    texts: dict[Key, list[Node]] = {("stimulus", "", False): served.presenter.stimulus(cell)}
    for question in cell.block.questions:
        view = served.presenter.question(cell, question, {})
        for path, _ in question.texts(question.templates):
            text: Any = reduce(getitem, path, view)
            texts.setdefault((question.name, path[0], len(path) > 1), []).append(text)
    return texts


def _text(key: Key, nodes: list[Node]) -> dict[str, Any]:
    owner, setting, is_list = key
    name = owner if setting in ("", "text") else f"{owner} {setting}"
    return {"name": name, "nodes": nodes, "is_list": is_list}
