"""A workspace's study by its name, whether it is a file or was made in the console."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from hunchlab.errors import HunchlabError, StudyError
from hunchlab.experiments.loading import find_study, load_study, parse_study, workspace_studies
from hunchlab.experiments.pictures import reread_picture
from hunchlab.experiments.study import Study
from hunchlab.webapp.locating import database_of, may_be_in_console
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.store.pictures import picture_content
from hunchlab.webapp.store.schema import console_studies
from hunchlab.webapp.studies.model_files import with_model_files
from hunchlab.webapp.studies.revisions import read_console_study, valid_text
from hunchlab.webapp.workspace import Workspace

log = logging.getLogger(__name__)


def named_study(study: Study | str | Path, workspace: Workspace | str | Path = ".") -> Study:
    """As `load_study`, which knows only files. A console study is as last opened, or its draft."""
    return load_study(locate_study(study, workspace), _folder(workspace))


def locate_study(
    study: Study | str | Path, workspace: Workspace | str | Path = "."
) -> Study | str | Path:
    """The console's study of that name, or else `study` as it is, for any `load_study`."""
    if not may_be_in_console(study, url := _database_url(workspace)):
        return study
    has_file = study in workspace_studies(_folder(workspace))
    try:
        # Not `open_store`: looking a name up must neither make a database nor migrate one.
        with Store(url) as store, store.reading() as db:
            is_current = inspect(db).has_table(console_studies.name)
            found = console_study(db, study, _folder(workspace)) if is_current else None
    except StudyError:
        raise
    except (HunchlabError, DBAPIError):
        if has_file:
            return study
        raise
    if found and has_file:
        log.warning("%s is the console's study, which is served in place of its file.", study)
    return found or study


@contextmanager
def study_with_pictures(
    study: str, workspace: Path
) -> Iterator[tuple[Study, Callable[[str], bytes]]]:
    """The study, and what reads each of its pictures by path."""
    found = locate_study(study, workspace)
    loaded = load_study(found, workspace)
    if isinstance(found, Study):
        with Store(_database_url(workspace)) as store, store.reading() as db:
            yield loaded, lambda path: picture_content(db, loaded.pictures[path].file)
    else:
        folder = find_study(study, workspace).parent
        yield loaded, lambda path: reread_picture(path, folder, loaded.pictures)


def refuse_console_name(name: str, workspace: Path) -> None:
    """A new file of that name would be served in place of a draft, or not at all."""
    if isinstance(locate_study(name, workspace), Study):
        raise StudyError(f"The console has a study named {name}. Choose another name.")


def console_study(db: Connection, name: str, workspace: Path) -> Study | None:
    """None if the name is not the console's, which a file keeps until a draft is opened."""
    row = read_console_study(db, name)
    if row is None or (row.opened is None and name in workspace_studies(workspace)):
        return None
    if (text := valid_text(db, name, row.opened or row.draft)) is None:
        raise StudyError(f"The draft of {name} is not valid yet. Fix it in the console's editor.")
    return with_model_files(db, parse_study(text))


def _folder(workspace: Workspace | str | Path) -> Path:
    return workspace.folder if isinstance(workspace, Workspace) else Path(workspace)


def _database_url(workspace: Workspace | str | Path) -> str:
    return (
        workspace.database_url if isinstance(workspace, Workspace) else database_of(Path(workspace))
    )
