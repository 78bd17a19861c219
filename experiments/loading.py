"""Find, read and write study files."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from hunchlab.experiments.diagnostics import explain
from hunchlab.experiments.errors import StudyError, TableError
from hunchlab.experiments.section import suggest
from hunchlab.experiments.study import Study
from hunchlab.experiments.tables import fold, read_table
from hunchlab.experiments.wording import PLACEHOLDER

MAX_FILE_BYTES = 5_000_000
STUDIES_FOLDER = "studies"


def built_in_studies() -> dict[str, Path]:
    """The files of exp1 to exp4, by name."""
    return _study_files(Path(str(files("hunchlab.experiments") / STUDIES_FOLDER)))


def workspace_studies(workspace: Path) -> dict[str, Path]:
    """The files in a workspace's `studies` folder, by name."""
    return _study_files(workspace / STUDIES_FOLDER)


def find_study(study: str | Path, workspace: Path = Path()) -> Path:
    """The file of a study given by path or by name. A workspace's own hides a built-in one."""
    if isinstance(study, Path) or study.lower().endswith(".toml"):
        return Path(study)
    known = built_in_studies() | workspace_studies(workspace)
    if study not in known:
        raise StudyError(
            f"No study is named {study!r} in {workspace / STUDIES_FOLDER} or built in. "
            f"{suggest(study, known)} The path of a .toml file works too."
        )
    return known[study]


def load_study(study: Study | str | Path, workspace: str | Path = ".") -> Study:
    """The validated study of that name or file."""
    if isinstance(study, Study):
        return study
    path = find_study(study, Path(workspace))
    if not path.is_file():
        raise StudyError(f"{path} does not exist. Give a study's name, or the path of its file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise StudyError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the most for a study file.")
    try:
        loaded = parse_study(path.read_text(encoding="utf-8-sig"), path)
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if study == path.stem != loaded.name:
        raise StudyError(
            f"{path}: name is {loaded.name!r}, so its data would be filed under another study. "
            "Remove the key, or rename the file to match."
        )
    return loaded


def parse_study(text: str, path: Path = Path("study.toml")) -> Study:
    """The study in TOML `text`. `path` gives its default name and the base of its file paths."""
    try:
        settings = {"name": path.stem} | tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise StudyError(f"{path} is not valid TOML: {error}.") from error
    if isinstance(table := settings.get("items"), str):
        settings["items"] = _read_items(path.parent / table, settings, path)
    model = settings.get("model")
    if isinstance(model, dict) and isinstance(model.get("scenes"), str):
        model["scenes"] = str((path.parent / model["scenes"]).resolve())
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        raise StudyError(explain(error, str(path))) from error


def dump_study(study: Study) -> str:
    """TOML that `parse_study` reads back as the same study, with its items and every default."""
    return tomli_w.dumps(study.model_dump(exclude_none=True), multiline_strings=True)


def _study_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!.]*.toml"))}


def _read_items(path: Path, settings: dict[str, Any], study_path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise StudyError(f"{study_path}: items names {path}, which does not exist. Mend the path.")
    quoted = PLACEHOLDER.findall(str([settings.get("conditions"), settings.get("trial")]))
    table = read_table(path, expected=["name", *quoted])
    if "name" not in table.header:
        raise StudyError(f"{path} has no column called name. Add one that names each item.")
    for field in quoted:
        if row := table.formatted.get(fold(field)):
            raise TableError(
                f"{path}, row {row}: {field} is a date or a formatted number, so participants "
                "would not read what the cell shows. Format the column as Text and type it again, "
                "or save the table as CSV UTF-8."
            )
    # Headers are folded, so give each the spelling that the study file uses for it.
    spelling = {fold(field): field for field in quoted}
    header = [spelling.get(name, name) for name in table.header]
    return [{k: cell for k, cell in zip(header, row, strict=True) if cell} for row in table.rows]
