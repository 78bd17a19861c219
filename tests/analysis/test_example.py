import runpy
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "docs" / "example.py"


def test_documented_script_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(SCRIPT))
    assert list(names["by_order"].mixed["term"]) == ["(Intercept)", "typical", "atypical", "trial"]
    assert set(names["power"]["participants"]) == {30, 60}
    assert (tmp_path / "results" / "report.html").is_file()
    assert "samples_low" in capsys.readouterr().out
