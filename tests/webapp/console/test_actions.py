import html
import io
import re
import tempfile
import zipfile

import pytest

from harness.console import form_of, logged_in, words
from harness.participants import answer_all, begin, open_lab, take_part
from hunchlab.client import Refused, Tab
from hunchlab.webapp.console import jobs
from hunchlab.webapp.store.schema import study_controls
from hunchlab.webapp.workspace import open_workspace


def test_pause_turns_newcomers_away_and_lets_those_under_way_finish(lab, researcher):
    tab = lab.open(id="ann")
    shown = begin(tab).trials
    researcher.act("pause")
    assert "Paused" in researcher.read("heading")
    with pytest.raises(Refused, match="paused"):
        lab.open(id="bob")
    assert lab.open("exp2", id="bob").consent().stage == "check"
    tab.save(answer_all(shown))
    assert tab.finish().stage == "finished"
    researcher.act("resume")
    assert lab.open(id="cat").consent().stage == "check"


def test_a_cap_fills_and_can_be_lifted(sqlite_lab, sqlite_researcher):
    sqlite_researcher.act("cap", cap=" 1 ")
    take_part(sqlite_lab.open(id="ann"))
    assert "Full" in sqlite_researcher.read("heading")
    assert "1 of 1 place taken" in sqlite_researcher.read("places")
    with pytest.raises(Refused, match="full"):
        sqlite_lab.open(id="bob")
    for bad in ("0", "-1", "2.5", "many", "1000001", "9" * 5000):
        refused = sqlite_researcher.act("cap", cap=bad)
        assert (refused.status_code, "not changed" in refused.text) == (400, True)
    assert sqlite_researcher.act("cap", "unknown", cap="5").status_code == 404
    assert [row.cap for row in sqlite_lab.rows(study_controls)] == [1]
    sqlite_researcher.act("cap", cap="")
    assert sqlite_lab.open(id="bob").consent().stage == "check"


@pytest.mark.parametrize(("first", "second"), [("", "40"), ("40", "60"), ("40", "")])
def test_an_older_page_cannot_undo_a_change_to_the_cap(lab, researcher, first, second):
    researcher.act("cap", cap=first)
    older = form_of(researcher.page(), "cap")
    researcher.act("cap", cap=second)
    refused = lab.http.post("/console/studies/exp1/cap", data=older)
    assert form_of(researcher.page(), "cap")["cap"] == second
    assert (refused.status_code, "on another page" in refused.text) == (409, True)
    lab.http.post("/console/studies/exp1/cap", data=form_of(researcher.page(), "cap") | {"cap": 7})
    assert "0 of 7 places" in researcher.read("places")


@pytest.mark.parametrize("assignment", ["within", "between"])
def test_each_condition_can_be_previewed(sqlite_lab, sqlite_researcher, assignment):
    study = sqlite_lab.revise("exp1", design={"assignment": assignment})
    links = re.findall(r'href="(/s/[^"]*condition=(\w+))"', sqlite_researcher.page())
    assert [condition for _, condition in links] == study.condition_names
    for link, condition in links:
        shown = begin(Tab(sqlite_lab.http, html.unescape(link))).trials
        worded = {c.texts[-1] for c in study.timeline.cells if c.levels["condition"] == condition}
        assert {trial.questions["judgment"]["text"] for trial in shown} <= worded
    assert sqlite_researcher.read("active") == "0"
    assert sqlite_lab.http.get("/s/exp1?as=preview&condition=none").status_code == 400


def test_each_cue_set_can_be_previewed(sqlite_lab, sqlite_researcher):
    links = re.findall(r'href="(/s/[^"]*slot=\d+)"[^>]*>(\w+)', sqlite_researcher.page("exp2"))
    assert len(links) == 2
    for link, cue_set in links:
        shown = begin(Tab(sqlite_lab.http, html.unescape(link))).trials
        assert all(trial.assigned.item.endswith(cue_set) for trial in shown)


def test_a_download_is_the_commands_export_and_leaves_nothing_behind(
    cli, sqlite_lab, sqlite_researcher, tmp_path_factory, monkeypatch
):
    scratch, out = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("out")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    take_part(sqlite_lab.open(id="ann-4711"), comments="=1+1")
    take_part(sqlite_lab.open(**{"as": "bot"}))
    response = sqlite_researcher.act("download", job="csv")
    cli("export", "exp1", "--out", out, "--workspace", sqlite_lab.workspace.folder)
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert files == {path.name: path.read_bytes() for path in out.iterdir()}
    assert not re.search(rb"ann-4711|bot-", b"".join(files.values()))
    assert 'filename="exp1-2027-01-15-csv.zip"' in response.headers["Content-Disposition"]
    assert not list(scratch.iterdir())


def test_the_id_map_is_a_download_of_its_own(lab, researcher):
    take_part(lab.open(id="ann-4711"))
    assert "ann-4711" in researcher.act("download", job="id-map").text
    assert researcher.act("download", job="statement").status_code == 400


def test_the_payments_page_lists_who_is_owed_under_pseudonyms(sqlite_lab, sqlite_researcher):
    tab = sqlite_lab.open(id="ann-4711")
    take_part(tab)
    page = words(sqlite_lab.http.get("/console/studies/exp1/pay").text)
    assert "Owed $1.90" in page
    assert f"{tab.token.split('.')[0]} $1.90" in page
    assert "ann-4711" not in page


def test_the_payment_cards_add_up_after_a_write_off(cli, sqlite_lab, sqlite_researcher, tmp_path):
    def pay(*options):
        cli("pay", "exp1", *options, "--yes", "--workspace", sqlite_lab.workspace.folder)

    for name in ("ann-4711", "bob-4712", "cat-4713"):
        take_part(sqlite_lab.open(id=name))
    pay("--write-off", "ann-4711")
    pay("--mark-paid", "bob-4712")
    pay("--export", tmp_path / "list.csv")
    take_part(sqlite_lab.open(id="dan-4714"))
    page = sqlite_lab.http.get("/console/studies/exp1/pay").text
    cards = dict(re.findall(r"<dt>([\w ]+)</dt><dd[^>]*>\$([\d.]+)", page))
    parts = dict.fromkeys(["Paid", "Unconfirmed", "Written off", "Owed"], "1.90")
    assert cards == {"Earned": "7.60", **parts}


def test_the_money_is_shown_as_in_doubt_until_a_restore_is_confirmed(
    cli, sqlite_lab, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("elsewhere")
    take_part(sqlite_lab.open())
    cli("backup", folder / "backup.db", "--workspace", sqlite_lab.workspace.folder)
    cli("restore", folder / "backup.db", "--workspace", folder / "lab")
    with open_lab(open_workspace(folder / "lab")) as lab:
        researcher = logged_in(lab.http, lab.store)
        assert "Payment is on hold" in researcher.read("notes")
        assert "Payment is on hold" in lab.http.get("/console/studies/exp1/pay").text
        cli("restore", "--confirm", "--yes", "--workspace", folder / "lab")
        assert researcher.read("notes") == ""


def test_a_report_on_nothing_says_why(sqlite_researcher):
    response = sqlite_researcher.act("report")
    assert response.status_code == 422
    assert re.search(r"no (rows|trials)", response.text)
    assert "hunchlab-" not in words(response.text)


def test_a_job_that_overruns_is_stopped_and_frees_its_place(sqlite_researcher, monkeypatch):
    monkeypatch.setattr(jobs, "PATIENCE_S", 0)
    for _ in range(jobs.AT_ONCE + 1):
        assert sqlite_researcher.act("report").status_code == 504
