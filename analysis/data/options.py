"""The options of every command that reads tables of trials."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hunchlab.analysis.study_model import load_study
from hunchlab.experiments.loading import built_in_studies, workspace_studies
from hunchlab.experiments.study import Study


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """What the caller asks for, over and above the study files.

    `columns` maps roles such as `judgment` to the table's own headers. `plan` names frozen plans
    for data that do not carry their own.
    """

    study: Study | str | Path | None = None
    columns: Mapping[str, str] | None = None
    baseline: str | None = None
    formula: str | None = None
    plan: str | Path | Iterable[str | Path] = ()
    pool_versions: bool = False
    workspace: str | Path = "."

    @cached_property
    def given_study(self) -> Study | None:
        return None if self.study is None else load_study(self.study, Path(self.workspace))

    def study_named(self, name: str) -> Study | None:
        """Today's file of a built-in study, or of one in the workspace."""
        known = built_in_studies() | workspace_studies(Path(self.workspace))
        return load_study(name, Path(self.workspace)) if name in known else None
