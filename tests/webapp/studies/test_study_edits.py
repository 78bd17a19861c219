"""Study files that change while the server runs."""

import pytest

from harness.participants import answer_all, begin, take_part
from hunchlab.client import Refused
from hunchlab.experiments.loading import load_study


def test_people_keep_their_version_and_the_data_carry_it(lab):
    old = load_study("exp1")
    under_way, at_consent = lab.open(id="ann"), lab.open(id="bob")
    shown = begin(under_way).trials
    new = lab.revise("exp1", title="Edited", pay={"base_cents": 200, "in_time_cents": 1})
    lab.restart()
    reloaded = lab.open(id="ann")
    assert reloaded.resume().study.title == old.title
    reloaded.save(answer_all(shown))
    assert reloaded.finish().receipt.total_cents == 190
    assert take_part(at_consent).receipt.total_cents == 190
    assert take_part(lab.open(id="cat")).receipt.total_cents == 209

    _, people = lab.export()
    assert [(row["version"], row["slot"]) for row in people] == [
        (old.version, "0"),
        (old.version, "1"),
        (new.version, "0"),
    ]
    for study in (old, new):
        assert load_study(lab.workspace.folder / "export" / f"study-{study.version}.toml") == study


def test_a_broken_edit_leaves_the_last_good_version_in_service(sqlite_lab, caplog):
    lab = sqlite_lab
    version = lab.open().boot.study.version
    path = lab.workspace.studies_folder / "exp1.toml"
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace("deadline_ms = 20000", "deadline_ms = -5"), encoding="utf-8")
    assert [lab.open().boot.study.version for _ in range(3)] == [version] * 3
    assert caplog.text.count("deadline_ms is -5") == 1
    lab.restart()
    assert take_part(lab.open()).stage == "finished"
    assert len(lab.export()[0]) == 9
    path.write_text(text.replace("deadline_ms = 20000", "deadline_ms = 9000"), encoding="utf-8")
    assert begin(lab.open()).trials[0].questions["judgment"]["deadline_ms"] == 9000


SHORT_FORM = 'items = "towns.csv"\nconditions.plain.question = "Rain in {name}?"'
BLOCKS = """[[blocks]]
name = "towns"
items = "towns.csv"
questions = [{ name = "judgment", type = "slider", text = "Rain in {name}?" }]
"""


@pytest.mark.parametrize("design", [SHORT_FORM, BLOCKS], ids=["short form", "blocks"])
def test_a_new_file_and_its_table_of_items_are_followed(sqlite_lab, design):
    folder = sqlite_lab.workspace.studies_folder
    assert sqlite_lab.http.get("/s/rain").status_code == 404
    (folder / "rain.toml").write_text(
        f'title = "Rain"\ntext = {{ consent = "Agree?", instructions = "Judge." }}\n{design}'
    )
    for town in ("Oslo", "</script><b>Lisbon"):
        (folder / "towns.csv").write_text(f"name\n{town}\n")
        [trial] = sqlite_lab.open("rain").consent().trials
        assert trial.questions["judgment"]["text"] == f"Rain in {town}?"


def test_removing_a_file_closes_the_study_to_newcomers_only(sqlite_lab):
    lab = sqlite_lab
    code = take_part(ann := lab.open(id="ann")).exit.code
    begin(lab.open(id="bob"))
    begin(anonymous := lab.open())
    (lab.workspace.studies_folder / "exp1.toml").unlink()
    for link in ("/s/exp1", "/s/exp1?id=cat", "/s/exp1?as=preview"):
        assert lab.http.get(link).status_code == 404
    with pytest.raises(Refused):
        lab.open().consent()

    assert lab.open(id="ann").boot.enrolled
    assert ann.resume().exit.code == code
    assert take_part(lab.open(id="bob")).stage == "finished"
    assert lab.open().boot.refusal.error == "no_study"
    assert take_part(anonymous).stage == "finished"
    assert len(lab.export()[0]) == 27


def test_a_broken_file_falls_back_on_the_last_save_with_its_recruiter(lab):
    first = lab.open().boot.study
    lab.revise("exp1", title="A mistake")
    lab.open()
    connect = {"service": "connect", "connect": {"completion_url": "https://127.0.0.1/done"}}
    lab.revise("exp1", title=first.title, recruitment=connect)
    lab.open(participantId="ann")
    (lab.workspace.studies_folder / "exp1.toml").write_text("title =")
    lab.restart()
    tab = lab.open(participantId="ann")
    assert tab.boot.study.version == first.version
    assert take_part(tab).exit.url == "https://127.0.0.1/done"
    assert lab.http.get("/s/%00").status_code == 404


def test_an_edited_plan_is_exported_with_the_unchanged_version(sqlite_lab):
    take_part(sqlite_lab.open())
    study = sqlite_lab.revise("exp1", model={"hidden": 4})
    sqlite_lab.export()
    [path] = (sqlite_lab.workspace.folder / "export").glob("study-*.toml")
    assert load_study(path) == study
