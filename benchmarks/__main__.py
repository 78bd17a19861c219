"""Rerun the benchmarks, and write their sections of the manual.

`python -m benchmarks` runs all of them; `python -m benchmarks NAME...` runs some and keeps the
other sections. Each runs in a process of its own, one at a time. A benchmark is a module that is
listed in `contents`: its docstring is the method, and its `measure` gives the rows.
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

from llvmlite.binding import get_host_cpu_name

from benchmarks.contents import HEADINGS, INTRODUCTIONS

FOLDER = Path(__file__).parent
PAGES = {name: page for page, headings in HEADINGS.items() for name in headings}
MEASURE = "import benchmarks.{} as b, benchmarks.results as r; print('\\0' + r.table(b.measure()))"


def run(name: str) -> str:
    method = ast.get_docstring(ast.parse((FOLDER / f"{name}.py").read_text("utf-8")))
    command = [sys.executable, "-c", MEASURE.format(name)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    machine = (
        f"{platform.system()} {platform.machine()} ({get_host_cpu_name()}), "
        f"{os.cpu_count()} cores, Python {platform.python_version()}, {datetime.now(UTC):%Y-%m-%d}"
    )
    table = output.rpartition("\0")[2].strip()
    return f"{method}\n\n{table}\n\nMeasured by `{name}` on {machine}.\n"


def write_section(name: str, text: str) -> None:
    page = PAGES[name]
    path, headings = FOLDER.parent / "docs" / f"{page}.md", HEADINGS[page]
    parts = re.split(r"\n## (.*)\n\n", path.read_text("utf-8"))
    texts = dict(zip(parts[1::2], parts[2::2], strict=True)) | {headings[name]: text}
    kept = [
        f"## {heading}\n\n{texts[heading]}" for heading in headings.values() if heading in texts
    ]
    path.write_text("\n".join([INTRODUCTIONS[page], *kept]), encoding="utf-8")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PAGES):
        sys.exit(f"No benchmark is named {min(unknown)}. Use one of: {', '.join(PAGES)}.")
    # pip compiles what it installs, the peers included. An editable install must do it itself.
    for folder in ("src", "experiments", "model", "analysis", "webapp"):
        compileall.compile_dir(FOLDER.parent / folder, quiet=1)
    failed = []
    for name in names or PAGES:
        print(f"Running {name}", flush=True)
        try:
            text = run(name)
        except subprocess.CalledProcessError:
            failed.append(name)
            continue
        print(text, flush=True)
        write_section(name, text)
    if failed:
        sys.exit(f"These did not run, and keep their old sections: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
