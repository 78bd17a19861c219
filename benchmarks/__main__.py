"""Rerun the benchmarks, and write their sections of docs/performance.md.

`python -m benchmarks` runs all of them; `python -m benchmarks NAME...` runs some and keeps the
other sections. Each runs in a process of its own, one at a time.
"""

import ast
import compileall
import os
import platform
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "performance.md"
INTRODUCTION = """\
# Performance

`make benchmarks` reruns everything here and rewrites this page; `make benchmarks ARGS=NAME` reruns
one section. Peers run beside Hunchlab in the same run, on loopback. The ratios carry over to other
machines better than the times do. All data are simulated unless a section says otherwise.
"""
MEASURE = "import benchmarks.{} as b, benchmarks.results as r; print('\\0' + r.table(b.measure()))"


def methods() -> dict[str, str]:
    """The docstring of each module that defines `measure`."""
    trees = {path.stem: ast.parse(path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.py"))}
    return {
        name: ast.get_docstring(tree) or ""
        for name, tree in trees.items()
        if any(isinstance(node, ast.FunctionDef) and node.name == "measure" for node in tree.body)
    }


def run(name: str, method: str) -> str:
    command = [sys.executable, "-c", MEASURE.format(name)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, {datetime.now(UTC):%Y-%m-%d}"
    )
    table = output.rpartition("\0")[2].strip()
    return f"## {name}\n\n{method}\n\n{table}\n\nMeasured on {machine}.\n"


def sections() -> dict[str, str]:
    text = PAGE.read_text("utf-8") if PAGE.exists() else ""
    parts = re.split(r"\n(?=## )", text)[1:]
    return {part.split()[1]: part for part in parts}


def main(names: list[str]) -> None:
    known = methods()
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is named {min(unknown)}. Use one of: {', '.join(known)}.")
    # pip compiles what it installs, the peers included. An editable install must do it itself.
    for folder in ("src", "experiments", "model", "analysis", "webapp"):
        compileall.compile_dir(FOLDER.parent / folder, quiet=1)
    failed = []
    for name in names or known:
        print(f"Running {name}", flush=True)
        try:
            section = run(name, known[name])
        except subprocess.CalledProcessError:
            failed.append(name)
            continue
        print(section, flush=True)
        current = sections() | {name: section}
        kept = [current[name] for name in known if name in current]
        PAGE.write_text("\n".join([INTRODUCTION, *kept]), encoding="utf-8")
    if failed:
        sys.exit(f"These did not run, and keep their old sections: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
