"""Install the project into an environment of its own, as a user would."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel(folder):
    run(*UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def repository_without_links(folder):
    """A git URL of the work tree as Windows checks it out: each link is a small text file."""
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        source, copy = ROOT / name, folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.write_text(str(source.readlink()))
        elif source.exists():
            shutil.copy(source, copy)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=folder)
    return f"git+{folder.as_uri()}"


def install(source, folder, *, python=sys.executable):
    """The `bin` folder of a new environment that holds `source` at the pinned versions."""
    run(*UV, "venv", "--python", python, folder)
    run(*UV, "pip", "install", "--python", folder, "-c", ROOT / "constraints.txt", source)
    return folder / "bin"
