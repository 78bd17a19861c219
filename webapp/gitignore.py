"""Keep the private files that we write out of git, whatever they are called."""

import re
from collections.abc import Iterable
from pathlib import Path

IGNORE_FILE = ".gitignore"


def ignore_file(path: Path, workspace: Path) -> None:
    """List `path` in the workspace's .gitignore or, in another repository, in one beside it."""
    path, workspace = path.parent.resolve() / path.name, workspace.resolve()
    repository = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    is_nested = repository is not None and workspace in repository.parents
    if path.is_relative_to(workspace) and not is_nested:
        folder = workspace
    elif repository:
        folder = path.parent
    else:
        return
    literal = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.relative_to(folder).as_posix())
    folder.mkdir(parents=True, exist_ok=True)
    ignore_patterns(folder, ["/" + re.sub("[\r\n]", "?", literal)])


def ignore_patterns(folder: Path, patterns: Iterable[str]) -> None:
    """Add to the folder's .gitignore those that it lacks."""
    path = folder / IGNORE_FILE
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    if lacking := [pattern for pattern in patterns if pattern not in text.splitlines()]:
        with path.open("a", encoding="utf-8", errors="surrogateescape") as file:
            file.write("\n" * (text[-1:] not in ("", "\n")) + "\n".join(lacking) + "\n")
