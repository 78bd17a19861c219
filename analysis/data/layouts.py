"""Bring any program's table to one row per trial, and say which of its columns have a role."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from hunchlab.analysis.data import jspsych
from hunchlab.analysis.data.columns import Cells
from hunchlab.analysis.data.selection import Where, select_rows
from hunchlab.analysis.data.wide import lengthen
from hunchlab.errors import TableError
from hunchlab.experiments.schema.analysis import Plan
from hunchlab.tables import fold

# Given as the participant's column, this stands for the name of each file.
FILE_NAME = "filename"
# What jsPsych's users, Qualtrics and Prolific call the participant, without points or underscores.
_IDS = ("subject", "subjectid", "participantid", "responseid", "prolificpid", "prolificid")


@dataclass
class Layout:
    """A table on its way to one row per trial. `columns` has the header of each role, if known."""

    cells: dict[str, Cells]
    columns: dict[str, str]
    notes: list[str] = field(default_factory=list)

    def has(self, role: str) -> bool:
        return role in self.columns or role in self.cells

    def header(self, name: str) -> str:
        """The key in `cells` of a column that is named by its header or by its role."""
        return fold(name if fold(name) in self.cells else self.columns.get(fold(name), name))

    def select(self, where: Where, source: str, *, present_only: bool = False) -> None:
        """Keep these rows. Until it is arranged, the table may lack some of the columns."""
        for name, values in where.items():
            if (header := self.header(name)) in self.cells or not present_only:
                self.cells = select_rows(self.cells, header, values, source)

    def add_participants(self, names: str | list[str]) -> None:
        first = next(iter(self.cells.values()))
        header = fold(self.columns.get("participant", "participant"))
        text = pd.Series(names, first.text.index, object)
        self.cells = self.cells | {header: Cells(first.source, header, text, True)}


def arrange(
    layout: Layout, path: Path | None, plan: Plan, wide: str | None, roles: Collection[str]
) -> None:
    """Change `layout` in place. The columns named for one of the `roles` are never conditions."""
    by_file = fold(layout.columns.get("participant", "")) == FILE_NAME
    if path and by_file and FILE_NAME not in layout.cells:
        layout.add_participants(path.stem)
    if wide is not None:
        _from_wide(layout, wide, roles, f"{path.stem}:" if path else "")
    elif jspsych.is_jspsych(layout.cells):
        _find_participant(layout, _IDS)
        layout.cells = jspsych.with_survey_answers(layout.cells)
        layout.columns |= jspsych.jspsych_columns(layout.cells, layout.columns)
        chosen = "trial_type" in map(fold, plan.where or ())
        layout.cells, notes = jspsych.answer_rows(layout.cells, layout.columns, types_chosen=chosen)
        layout.notes += notes


def _find_participant(layout: Layout, names: Collection[str]) -> None:
    found = [h for h in layout.cells if h.replace("_", "").replace(".", "") in names]
    if layout.has("participant") or not found:
        return
    people = pd.DataFrame({header: layout.cells[header].text for header in found})
    if (people.nunique() != len(people.drop_duplicates())).any():
        raise TableError(
            f"{layout.cells[found[0]].source} has the columns {' and '.join(found)}, which differ "
            "on who is who. Name the participant's with --column participant=NAME."
        )
    layout.columns["participant"] = found[0]
    layout.notes.append(f"The column {found[0]} is taken as the participant.")


def _from_wide(layout: Layout, pattern: str, roles: Collection[str], prefix: str) -> None:
    _find_participant(layout, (*_IDS, "id"))
    if not layout.has("participant"):
        rows = next(iter(layout.cells.values())).text.index
        layout.add_participants([f"{prefix}{row}" for row in rows])
        layout.notes.append(
            "Each row is taken as one participant. If a column says who they are, name it with "
            "--column participant=NAME."
        )
    outcome = fold(layout.columns.get("judgment", "judgment"))
    named = {fold(header) for role, header in layout.columns.items() if role != "judgment"}
    # Where another column has the conditions, the wide ones can only be what was judged.
    role = "item" if fold(layout.columns.get("condition", "")) in layout.cells else "condition"
    apart = named.union(roles)
    layout.cells = lengthen(layout.cells, pattern, role=role, outcome=outcome, apart=apart)
    headers = list(layout.cells[role].text.unique())
    listed = ", ".join(headers[:20]) + "…" * (len(headers) > 20)
    layout.notes.append(f"These {len(headers):,} columns are the {role}s: {listed}.")
