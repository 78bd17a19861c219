"""Find the trials in jsPsych's data, which has a row for every screen that it showed."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hunchlab.analysis.data.columns import Cells, frame_cells
from hunchlab.analysis.data.selection import NoTrialsError, keep_rows
from hunchlab.errors import TableError
from hunchlab.tables import MAX_CELLS, damaged_error, fold, read_text

# Other programs have a `trial_type` too, in which it means the condition.
_PLUGIN = re.compile(
    r".+-(keyboard|button|slider|audio|video)-response|survey(-.+)?|instructions|preload"
    r"|fullscreen|browser-check|call-function|external-html"
)
_HEADERS = {"judgment": "response", "rt_ms": "rt"}


def json_cells(path: Path) -> dict[str, Cells]:
    """The objects in a JSON file as rows, whether it has one list of them or one after another."""
    try:
        records = [record for value in _values(read_text(path)) for record in _records(value)]
    except (ValueError, RecursionError) as error:
        raise damaged_error(path, error) from error
    if not records:
        raise NoTrialsError(f"{path} has no trials.")
    if len(records) * len({key for record in records for key in record}) > MAX_CELLS:
        raise TableError(f"{path} has over {MAX_CELLS:,} cells, the most for a table. Split it.")
    rows = [{key: _as_in_csv(value) for key, value in record.items()} for record in records]
    return frame_cells(str(path), pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object))


def _values(text: str) -> Iterator[Any]:
    decoder, filled, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := filled.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _records(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for each in value:
            yield from _records(each)
    elif not isinstance(value, dict):
        raise ValueError("it is not a list of objects, one for each trial")
    elif isinstance(value.get("trials"), list):  # A whole DataCollection.
        shared = {key: each for key, each in value.items() if key != "trials"}
        yield from (shared | record for record in _records(value["trials"]))
    else:
        yield value


def _as_in_csv(value: Any) -> Any:
    is_nested = isinstance(value, dict | list | bool)
    return json.dumps(value, ensure_ascii=False) if is_nested else value


def is_jspsych(cells: Mapping[str, Cells]) -> bool:
    plugins = cells["trial_type"].text.unique() if "trial_type" in cells else ()
    return any(map(_PLUGIN.fullmatch, plugins))


def jspsych_columns(cells: Mapping[str, Cells], columns: Mapping[str, str]) -> dict[str, str]:
    """jsPsych's own headers, for the roles that no other column has."""
    filled = {*columns, *cells} | ({"rt_ms"} if "rt_s" in {*columns, *cells} else set())
    return {role: h for role, h in _HEADERS.items() if role not in filled and h in cells}


def with_survey_answers(cells: dict[str, Cells]) -> dict[str, Cells]:
    """With a column `response.NAME` for each question that a survey's `response` holds."""
    if "response" not in cells:
        return cells
    text = cells["response"].text
    answers = {row: _object(cell) for row, cell in text[text.str.startswith("{")].items()}
    if len(text) * len({key for each in answers.values() for key in each}) > MAX_CELLS:
        return cells
    table = pd.DataFrame(list(answers.values()), index=list(answers), dtype=object)
    table = table.map(_as_in_csv).add_prefix("response.").reindex(text.index)
    return frame_cells(cells["response"].source, table) | cells


def _object(cell: str) -> dict[str, Any]:
    try:
        return dict(json.loads(cell))
    except (ValueError, RecursionError):
        return {}


def answer_rows(
    cells: dict[str, Cells], columns: Mapping[str, str], *, types_chosen: bool
) -> tuple[dict[str, Cells], list[str]]:
    """The rows that are trials, and notes. A trial that timed out is one of them.

    A button on a page of instructions gives the response 0, so a response alone proves nothing.
    """
    found = {role: cells.get(fold(columns.get(role, role))) for role in ("condition", "item")}
    outcome = cells.get(fold(columns.get("judgment", "judgment")))
    if outcome is None:
        return cells, []
    plugin, labelled = cells["trial_type"].text, pd.Series(True, outcome.text.index)
    for column in filter(None, found.values()):
        labelled &= ~column.is_missing() | (column.text.str.casefold() == "none")
    plugins = list(plugin[labelled & ~outcome.is_missing()].unique())
    if not plugins:
        names = " and ".join(column.header for column in filter(None, [outcome, *found.values()]))
        raise NoTrialsError(f"{outcome.source} has no row with a value for {names}.")
    if len(plugins) > 1 and not types_chosen:
        raise TableError(
            f"{outcome.source} has answers from several jsPsych plugins: {', '.join(plugins)}. "
            "Name those of your trials with --where trial_type=NAME."
        )
    kept = labelled & plugin.isin(plugins)
    names = " or ".join(plugins)
    notes = [f"The trials are jsPsych's rows of {names}. Other screens are left out."]
    if unlabelled := (plugin.isin(plugins) & ~labelled & ~outcome.is_missing()).sum():
        notes.append(
            f"Answers to {names} without a condition or an item are left out: {unlabelled:,}."
        )
    cells = keep_rows(cells, kept)
    if outcome.header == "response":
        cells["response"] = _survey_answer(cells)
    return cells, [] if kept.all() else notes


def _survey_answer(cells: Mapping[str, Cells]) -> Cells:
    """The response, or where that is a survey, the answer to its one question."""
    response = cells["response"]
    asked = [c for h, c in cells.items() if h.startswith("response.") and (c.text != "").any()]
    if len(asked) > 1:
        raise TableError(
            f"{response.source} has several answers in each response. Name one with --outcome: "
            f"{', '.join(column.spelling for column in asked[:20])}."
        )
    if not asked:
        return response
    is_survey = response.text.str.startswith("{")
    return replace(response, text=response.text.mask(is_survey, asked[0].text))
