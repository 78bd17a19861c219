"""Start a study from one of the shipped templates."""

import re
import shutil
from pathlib import Path

from hunchlab.errors import StudyError
from hunchlab.experiments.loading import study_templates
from hunchlab.experiments.section import MAX_NAME_CHARS, NAME_PATTERN, suggest

DEFAULT_TEMPLATE = "factorial"


def summary(template: Path) -> str:
    """The comment with which it starts."""
    return template.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def copy_template(template: str, name: str, folder: Path) -> Path:
    """The new study's file in `folder`. It replaces nothing."""
    known = study_templates()
    if template not in known:
        raise StudyError(f"No template is named {template!r}. {suggest(template, known)}")
    if not re.fullmatch(NAME_PATTERN, name) or len(name) > MAX_NAME_CHARS:
        raise StudyError(
            f"{name!r} cannot name a study, since it becomes part of a link. Use up to "
            f"{MAX_NAME_CHARS} letters, digits, - and _, and start with a letter or digit."
        )
    path, materials = folder / f"{name}.toml", known[template].with_suffix("")
    for taken in (path, folder / name):
        if taken.exists():
            raise StudyError(
                f"{taken} exists, and a new study replaces nothing. Choose another name."
            )
    folder.mkdir(exist_ok=True)
    if materials.is_dir():
        shutil.copytree(materials, folder / name, copy_function=shutil.copyfile)
    text = known[template].read_text(encoding="utf-8")
    # The file comes last, since a running server serves it at once.
    path.write_text(re.sub(rf'(?<=["(]){template}/', f"{name}/", text), encoding="utf-8")
    return path
