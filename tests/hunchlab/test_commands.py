import subprocess
import sys
from pathlib import Path

import pytest

from hunchlab.experiments.loading import built_in_studies

HEAVY = {"numba", "pandas", "scipy", "statsmodels", "matplotlib", "flask", "alembic", "httpx"}


def test_init_makes_editable_studies_and_never_overwrites_them(cli, tmp_path):
    cli("init", tmp_path)
    study = tmp_path / "studies" / "exp3.toml"
    study.write_text(study.read_text().replace("base_cents = 50", "base_cents = 75"))
    assert "already a workspace" in cli("init", tmp_path, ok=False).output
    assert "$0.75 to $2.55 each" in cli("check", "exp3", "--workspace", tmp_path).output
    assert "$0.75 to $2.55 each" in cli("--workspace", tmp_path, "check", "exp3").output


def test_check_gives_cost_and_hourly_rate(cli, tmp_path):
    study = tmp_path / "timed.toml"
    study.write_text(f"duration_minutes = 6\n{built_in_studies()['exp1'].read_text()}")
    output = cli("check", study).output
    assert "$10.00 to $19.00" in output
    assert "$59.00 to $112.10 for 59 participants" in output
    assert "artichokes" in output


def test_check_of_a_bad_study_is_one_short_message(cli, tmp_path):
    study = tmp_path / "bad.toml"
    study.write_text(built_in_studies()["exp1"].read_text().replace('"a pillow"', '"a pilow"'))
    output = cli("check", study, ok=False).output
    assert "pilow" in output
    assert "pillow" in output
    assert len(output.splitlines()) == 1


def test_demo_leaves_a_real_workspace_alone(cli, tmp_path):
    cli("init", tmp_path)
    before = sorted(tmp_path.rglob("*"))
    assert "holds other work" in cli("demo", "--out", tmp_path, "--no-serve", ok=False).output
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("args", "unused"),
    [
        (["--help"], HEAVY | {"numpy", "pydantic", "sqlalchemy", "rich"}),
        (["check", "exp1"], HEAVY | {"sqlalchemy"}),
    ],
)
def test_light_commands_load_no_heavy_library(args, unused):
    command = [sys.executable, "-X", "importtime", "-m", "hunchlab", *args]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & unused


def test_workers_import_no_script_from_the_current_folder(tmp_path):
    for name in ("random", "pandas"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('The script ran.')")
    command = [Path(sys.executable).with_name("hunchlab"), "power", "exp1", "--out", "power"]
    command += ["--participants", "30", "--simulations", "4", "--jobs", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "power" / "power.csv").exists()
