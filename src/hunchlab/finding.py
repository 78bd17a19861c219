"""`load_study` for every study of a workspace, those that live in its console included."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any

from hunchlab.experiments.study import Study
from hunchlab.webapp.locating import database_of, may_be_in_console


def load_study(
    study: Study | str | Path, workspace: str | Path = ".", *, model: str | Path | None = None
) -> Study:
    """The validated study of that name or file, its `[model]` included.

    `model`, a name or a Python file, takes the place of any other model and of stated means.
    """
    from hunchlab.analysis import study_model

    return study_model.load_study(located(study, workspace), workspace, model=model)


def with_console_studies(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the analysis, whose `study` may then be the name of one in the console."""
    study_is_first = next(iter(signature(function).parameters)) == "study"

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if args and study_is_first:
            args = (located(args[0], options.get("workspace", ".")), *args[1:])
        return function(*args, **with_located_study(options))

    call.__module__ = "hunchlab"  # Where pickle finds it, for a pool of processes.
    return call


def with_located_study(options: dict[str, Any]) -> dict[str, Any]:
    if (study := options.get("study")) is None:
        return options
    return options | {"study": located(study, options.get("workspace", "."))}


def located(study: Study | str | Path, workspace: str | Path) -> Study | str | Path:
    """What the analysis, which knows no database, needs to load it."""
    if not may_be_in_console(study, database_of(Path(workspace))):
        return study
    from hunchlab.webapp.studies.named import locate_study  # It loads the database's libraries.

    return locate_study(study, workspace)
