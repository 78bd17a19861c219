"""The console's child process: make one download or report, and write it to standard output.

Its arguments are the workspace's folder, the job, the study, and `people` or `bots`. Libraries are
imported late, after the process has lowered its own priority.
"""

import json
import os
import shutil
import signal
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from hunchlab.experiments.errors import HunchlabError
from hunchlab.model.errors import ModelError

if TYPE_CHECKING:
    from hunchlab.webapp.workspace import Workspace

LINES_IN_A_GROUP = 200


def main(folder: str, job: str, study: str, whose: str) -> int:
    if sys.platform != "win32":
        os.nice(10)
    # Leaving by an exception removes the scratch folder, with the data in it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    from hunchlab.webapp.console.jobs import EXPECTED_ERROR
    from hunchlab.webapp.workspace import open_workspace

    with TemporaryDirectory(prefix="hunchlab-") as scratch:
        try:
            with redirect_stdout(sys.stderr):
                workspace = open_workspace(Path(folder))
                made = _make(workspace, job, study, Path(scratch), simulated=whose == "bots")
        except (HunchlabError, ModelError) as error:
            sys.stdout.buffer.write(str(error).replace(scratch + os.sep, "").encode())
            return EXPECTED_ERROR
        with made.open("rb") as result:
            shutil.copyfileobj(result, sys.stdout.buffer)
    return 0


def _make(workspace: "Workspace", job: Any, study: str, scratch: Path, *, simulated: bool) -> Path:
    if job == "statement":
        return _write_statement(workspace, study, scratch / "statement.json")
    from hunchlab.webapp.export import ID_MAP_FILE, export_study

    if job in ("report", "results"):
        data, out = scratch / study, scratch / "results.d"
        export_study(workspace, study, data, include_simulated=simulated, note="a console report")
        from hunchlab.analysis.pipeline import analyze

        analyze(data, out=out, workspace=workspace.folder)
        if job == "report":
            return out / "report.html"
        return Path(shutil.make_archive(str(out), "zip", out))
    out = scratch if job == "id-map" else scratch / "data.zip"
    export_study(
        workspace, study, out, format=job, include_simulated=simulated, note="a console download"
    )
    return out / ID_MAP_FILE if job == "id-map" else out


def _write_statement(workspace: "Workspace", name: str, path: Path) -> Path:
    from hunchlab.webapp.catalog import Catalog
    from hunchlab.webapp.console.studies import find_study
    from hunchlab.webapp.payments.statement import read_statement
    from hunchlab.webapp.store.migrate import open_store

    with open_store(workspace) as store:
        listed = find_study(Catalog(workspace, store), store, name)
        if listed is None:
            raise HunchlabError(f"No study {name!r} has been served.")
        with store.reading() as db:
            statement = read_statement(db, listed.edition.study)
    groups = [
        {
            "title": group.title,
            "advice": group.advice,
            "size": len(group.lines),
            "lines": [
                {key: getattr(line, key) for key in ("participant", "currency", "cents", "note")}
                for line in group.lines[:LINES_IN_A_GROUP]
            ],
        }
        for group in statement.groups()
    ]
    balances = [asdict(balance) for balance in statement.balances]
    path.write_text(json.dumps({"balances": balances, "groups": groups}), encoding="utf-8")
    return path


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
