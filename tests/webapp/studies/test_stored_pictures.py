"""Pictures are kept with each version, served by hash, and carried by exports and backups."""

import re
import shutil

import pytest

from harness.participants import open_lab
from hunchlab.experiments.loading import load_study
from hunchlab.progress import no_progress
from hunchlab.webapp.data.backups import back_up, restore_backup
from hunchlab.webapp.data.export import export_study
from hunchlab.webapp.workspace import open_workspace
from tests.support.picture_study import draw_urns, write_urns


def first_picture(run):
    return re.search(r"/pictures/\w+\.png", run.trials[0].model_dump_json())[0]


def test_people_under_way_keep_their_pictures_through_an_edit_and_a_restore(lab, tmp_path_factory):
    folder = lab.workspace.studies_folder
    write_urns(folder)
    original = (folder / "urns/0.png").read_bytes()
    run = lab.open("urns", id="early").consent()
    assert "urns/" not in run.model_dump_json()
    draw_urns(folder / "urns/0.png", 77)
    later = first_picture(lab.open("urns", id="late").consent())
    assert lab.http.get(later).content == (folder / "urns/0.png").read_bytes()

    shutil.rmtree(folder / "urns")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    back_up(lab.workspace, elsewhere / "backup.db", progress=no_progress)
    restore_backup(elsewhere / "backup.db", elsewhere / "new", progress=no_progress)
    with open_lab(open_workspace(elsewhere / "new")) as restored:
        assert first_picture(restored.open("urns", id="early").resume()) == first_picture(run)
        reply = restored.http.get(first_picture(run))
    assert reply.content == original
    assert reply.headers["Content-Type"] == "image/png"
    assert "immutable" in reply.headers["Cache-Control"]


def test_a_study_is_served_once_its_missing_picture_is_added(sqlite_lab):
    folder = sqlite_lab.workspace.studies_folder
    write_urns(folder)
    (folder / "urns/1.png").unlink()
    assert sqlite_lab.http.get("/s/urns").status_code != 200
    draw_urns(folder / "urns/1.png", 1)
    assert sqlite_lab.http.get("/s/urns").status_code == 200


def test_a_long_timeline_is_compressed(sqlite_lab):
    write_urns(sqlite_lab.workspace.studies_folder, trials=500)
    replies = []
    sqlite_lab.http.event_hooks["response"].append(replies.append)
    assert len(sqlite_lab.open("urns", id="someone").consent().trials) == 500
    assert int(replies[-1].headers["Content-Length"]) < len(replies[-1].content) / 10


@pytest.mark.parametrize("name", [f"{'0' * 32}.png", "ball.svg", "a%00.png"])
def test_an_unknown_picture_is_not_found_and_not_cached(sqlite_lab, name):
    reply = sqlite_lab.http.get(f"/pictures/{name}")
    assert (reply.status_code, reply.headers["Cache-Control"]) == (404, "no-store")


@pytest.mark.parametrize("format", ["csv", "psych-ds"])
def test_an_export_has_each_versions_pictures_and_its_files_run_again(sqlite_lab, tmp_path, format):
    folder, out = sqlite_lab.workspace.studies_folder, tmp_path / "out"
    write_urns(folder)
    shown = set()
    for number in (10, 11):
        draw_urns(folder / "urns/0.png", number)
        shown.add((folder / "urns/0.png").read_bytes())
        sqlite_lab.open("urns", id=f"person-{number}").consent()
    export_study(sqlite_lab.workspace, "urns", out, format=format)
    exported = set()
    for path in list(out.rglob("study-*.toml")):
        study = load_study(shutil.copy(path, path.with_name("again.toml")))
        assert path.stem == f"study-{study.version}" == f"study-{load_study(path).version}"
        exported.add((path.parent / "pictures" / study.pictures["urns/0.png"].file).read_bytes())
    assert exported == shown


def test_studies_with_other_stimuli_do_not_overlap(tmp_path):
    urns, same, other = (
        load_study(write_urns(tmp_path, stimulus=text)).timeline
        for text in ("Urns", "Urns", "Bags")
    )
    assert urns.overlaps(same)
    assert not urns.overlaps(other)
