import csv
import re
import subprocess

import httpx
import pytest

from hunchlab.webapp.server.serving import claim_address, wait_until_healthy
from tests.support.installs import run

STUDIES = ["exp1", "exp2", "exp3", "exp4"]
LIST_FILES = "from importlib.metadata import files; print(*files('hunchlab'), sep='\\n')"


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_an_install_runs_the_demo_outside_the_checkout(tmp_path, source, request):
    programs = request.getfixturevalue(source)
    names = {name.split("/")[0] for name in run(programs / "python", "-c", LIST_FILES).split()}
    assert {name for name in names if not name.endswith((".dist-info", ".."))} == {"hunchlab"}

    folder = tmp_path / "empty"
    folder.mkdir()
    _, port = claim_address("127.0.0.1", 0)
    url = f"http://127.0.0.1:{port}"
    run(programs / "hunchlab", "demo", "--no-serve", cwd=folder)
    with subprocess.Popen([programs / "hunchlab", "demo", f"--port={port}"], cwd=folder) as demo:
        try:
            wait_until_healthy(url, demo)
            pages = [httpx.get(f"{url}/s/{name}", trust_env=False) for name in STUDIES]
        finally:
            demo.terminate()
    assert all("What else is in the picture?" in page.text for page in pages)

    report = (folder / "hunchlab-demo" / "report.html").read_text(encoding="utf-8")
    assert "simulated" in report.partition("<h2")[0].partition("<body")[2].lower()
    assert not re.search(r'(src|<link[^>]* href)="(?!data:)', report)
    with (folder / "hunchlab-demo" / "fit.csv").open(encoding="utf-8") as fits:
        assert {row["study"] for row in csv.DictReader(fits)} >= set(STUDIES)
