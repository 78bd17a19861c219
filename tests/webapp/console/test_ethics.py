import re

import pytest

from harness.console import words
from hunchlab.experiments.loading import load_study
from hunchlab.webapp.console.ethics import ethics_page
from hunchlab.webapp.console.fields import personal_tables
from hunchlab.webapp.store.schema import metadata

# A new table must be named here, or else described in `fields`.
ABOUT_NOBODY = {
    *("study_versions", "study_controls", "frozen_plans", "listings", "payment_holds"),
    *("pictures", "copies", "unscrubbed", "health_checks"),
    *("console_password", "console_logins", "console_attempts"),
}


def test_the_page_has_every_field_of_every_table_about_participants():
    page = ethics_page(load_study("exp1"))
    assert set(metadata.tables) - ABOUT_NOBODY == {table.name for table in personal_tables()}
    listed = [re.findall(r"<code>(\w+)</code>", part) for part in page.split('class="fields"')[1:]]
    assert listed.pop(3) == ["age", "gender", "comments"]
    assert {"judgment", "rt_ms", "input", "cue_ms"} <= set(listed.pop(2))
    assert listed[:-1] == [table.columns.keys() for table in personal_tables()]
    assert "kept in order to pay them. No" in words(page)
    assert "The digit that was asked about." not in page
    assert "The digit that was asked about." in ethics_page(load_study("exp4"))


@pytest.mark.parametrize("name", ["exp1", "exp2", "exp3", "exp4"])
def test_the_command_writes_every_question_into_one_file(cli, tmp_path, name):
    out = tmp_path / "board" / "page.html"
    cli("ethics", name, "--out", out)
    page = out.read_text(encoding="utf-8")
    assert all(t in words(page) for cell in load_study(name).timeline.cells for t in cell.texts)
    assert re.findall(r'(?:src|href)="([^"]*)"', page) == ["data:,"]


def test_the_command_never_writes_over_a_study_file(cli, tmp_path):
    assert ".html" in cli("ethics", "exp1", "--out", tmp_path / "exp1.toml", ok=False).output
    assert not list(tmp_path.iterdir())


def test_the_console_gives_the_same_page_and_a_studys_text_stays_text(
    sqlite_lab, sqlite_researcher
):
    study = sqlite_lab.revise("exp1", title="<script>Rain</script>")
    page = sqlite_lab.http.get("/console/studies/exp1/ethics").text
    assert page.split("<footer")[0] == ethics_page(study).split("<footer")[0]
    assert "&lt;script&gt;Rain" in page
    assert "<script" not in page


def test_the_page_has_the_screen_that_mturk_shows_before_a_hit_is_accepted():
    study = load_study("exp1").revised(recruitment={"service": "mturk"})
    assert "Accept this HIT to begin" in ethics_page(study)
    assert "HIT" not in ethics_page(load_study("exp1"))
