import re
from pathlib import Path

import pytest

from hunchlab.webapp.export import TABLES
from hunchlab.webapp.workspace import Settings
from tests.support.participants import answer, answer_all, begin, read_csv, take_part


def test_the_export_holds_what_was_shown_and_answered(lab):
    tab = lab.open("exp4", id="ann")
    shown = begin(tab).trials
    measured = {"input": "touch", "digit_ms": [1000.1, 999.9, 1016.7], "hidden": True}
    first = answer(shown[0], judgment=0, rt_ms=1234.5, **measured)
    second = answer(shown[1], probe_answer=shown[1].probe not in shown[1].digits)
    tab.save([second, first, *answer_all(shown[2:])])
    lab.seconds += 90
    tab.finish(age=41, gender="woman")

    rows, [person] = lab.export("exp4")
    assert [row["trial"] for row in rows] == list("123456789")
    expected = {
        "judgment": "0",
        "rt_ms": "1234.5",
        "timed_out": "FALSE",
        "digits": " ".join(map(str, shown[0].digits)),
        "probe_correct": "TRUE",
        "bonus_cents": "20",
        "flags": "hidden",
        "input": "touch",
        "digit_ms": "1000.1 999.9 1016.7",
        "received_at": "2027-01-15T08:00:00.000+00:00",
    }
    assert {name: rows[0][name] for name in expected} == expected
    assert (rows[1]["probe_correct"], rows[1]["bonus_cents"]) == ("FALSE", "10")
    for row, trial in zip(rows, shown, strict=True):
        assert row["item"] in trial.cue
        assert (row["condition"] == "packed") == ("any other" not in trial.question)
    summary = [person[name] for name in ("status", "trials", "bonus_cents", "age", "duration_s")]
    assert summary == ["finished", "9", "170", "41", "90.0"]


def test_attrition_is_reported_with_the_condition_left_in(lab):
    lab.seconds = 1_000_000_000
    tab = lab.open(**{"as": "bot"})
    shown = begin(tab).trials
    tab.save(answer_all(shown[:4]))
    rows, [person] = lab.export(include_simulated=True)
    assert {row["finished"] for row in rows} == {"FALSE"}
    assert (person["status"], person["trials"]) == ("dropped_out", "4")
    assert person["left_in_condition"] == shown[4].design.condition


def test_comments_stay_text_and_lose_the_id(lab):
    kept = 'a "quote", a\r\nbreak; \\ and 🙂'
    comments = {
        kept: kept,
        "=1+1": "'=1+1",
        "\t@SUM(A1)": "'\t@SUM(A1)",
        "nul\0": "nul",
        "I am WORKER-4.": "I am [ID].",
    }
    for number, comment in enumerate(comments):
        take_part(lab.open("exp2", id=f"worker-{number}"), comments=comment)
    assert [row["comments"] for row in lab.export("exp2")[1]] == list(comments.values())
    for path in (lab.workspace.folder / "export").iterdir():
        assert b"worker-" not in path.read_bytes().lower()


def test_the_command_writes_a_codebook_and_says_what_it_left_out(sqlite_lab, cli, tmp_path):
    take_part(sqlite_lab.open(**{"as": "bot"}))
    take_part(sqlite_lab.open())
    out = tmp_path / "new" / "out"
    said = cli("export", "exp1", "--out", out, "--workspace", tmp_path).output
    assert "1 participant and 9 trials" in said
    assert "Left out 1 bot." in said
    described = [(row["file"], row["column"]) for row in read_csv(out / "codebook.csv")]
    assert described == [(name, column) for name in TABLES for column in read_csv(out / name)[0]]
    said = cli("export", "epx1", "--out", out, "--workspace", tmp_path, ok=False).output
    assert "Did you mean 'exp1'?" in said


@pytest.mark.parametrize(
    "names", [[c.name for columns in TABLES.values() for c in columns], Settings.model_fields]
)
def test_every_column_and_setting_is_documented(names):
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    quoted = {word for page in pages for word in re.findall(r"`(\w+)`", page.read_text("utf-8"))}
    assert set(names) <= quoted
