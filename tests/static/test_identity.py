"""Who the page takes a visitor to be, without a cookie."""

import pytest

from harness.browser import BLOCK_STORAGE, Participant
from hunchlab.webapp.store.controls import set_controls
from hunchlab.webapp.store.migrate import open_store


@pytest.fixture
def pause(lab):
    """A switch that pauses the study called `plain`."""

    def set_paused(paused=True):
        with open_store(lab.server.workspace) as store, store.writing() as db:
            set_controls(db, "plain", paused=paused)

    yield set_paused
    set_paused(False)


def test_two_ids_in_one_browser_keep_separate_records(lab, start):
    person = start("plain", script="navigator.sendBeacon = () => false")
    first_id = person.recruiter_id
    person.page.route("**/api/save", lambda route: route.abort())
    person.trial(person.study, 11)

    person.recruiter_id = f"not-{first_id}"
    person.page.goto(lab.link("plain", person.recruiter_id))
    person.page.unroute_all(behavior="wait")
    answers = person.complete(person.study)
    assert lab.column(person, "judgment") == [str(answer.judgment) for answer in answers]

    person.recruiter_id = first_id
    person.page.goto(lab.link("plain", first_id))
    person.wait_for("cue")
    assert person.text("#place") == "Round 2 of 3"
    assert lab.column(person, "judgment") == ["11"]


@pytest.mark.parametrize("bad_id", ["", "{{%PROLIFIC_PID%}}"])
def test_a_bad_id_gets_a_clear_page(lab, enter, bad_id):
    person = enter("plain", url=lab.link("plain", bad_id))
    person.wait_for("notice")
    assert "participant ID" in person.text()


def test_a_link_without_an_id_belongs_to_its_tab_even_once_paused(lab, enter, pause):
    url = f"{lab.server.url}/s/plain"
    person = enter("plain", url=url)
    person.begin(person.study)
    person.trial(person.study)
    pause()
    person.page.reload()
    person.trial(person.study)
    person.page.goto(url)
    person.wait_for("returning")
    person.press("That was me")
    person.wait_for("cue")
    assert person.text("#place") == "Round 3 of 3"
    person.trial(person.study)
    person.finish(person.study)
    code = person.code()
    person.page.reload()
    person.wait_for("debrief")
    assert person.code() == code

    # The next person at a shared computer is a newcomer.
    person.page.goto(lab.server.url)
    person.page.goto(url)
    person.wait_for("returning")
    person.press("Start as a new participant")
    person.wait_for("stopped")
    assert "paused" in person.text()
    pause(False)
    with person.page.expect_navigation():
        person.press("Reload")
    person.wait_for("returning")
    person.press("Start as a new participant")
    person.wait_for("consent")


def test_a_link_without_an_id_can_be_reloaded_after_its_file_is_removed(lab, enter):
    url, path = f"{lab.server.url}/s/plain", lab.server.workspace.studies_folder / "plain.toml"
    person = enter("plain", url=url)
    person.begin(person.study)
    person.trial(person.study)
    removed = path.rename(path.with_suffix(".removed"))
    try:
        person.page.reload()
        person.wait_for("cue")
        assert person.text("#place") == "Round 2 of 3"
        enter("exp1", url=url).page.get_by_text("There is no study here").wait_for()
    finally:
        removed.rename(path)


def test_a_study_runs_in_a_frame_of_another_site_with_storage_blocked(lab, enter, tmp_path):
    outer = tmp_path / "outer.html"
    outer.write_text(
        f'<iframe src="{lab.link("plain", "framed")}" width="900" height="700"'
        ' sandbox="allow-scripts allow-forms allow-same-origin"></iframe>'
    )
    host = enter("plain", "framed", url=outer.as_uri(), script=BLOCK_STORAGE)
    person = Participant(host.page.frames[1])
    answers = person.complete(host.study)
    assert lab.column(host, "judgment") == [str(answer.judgment) for answer in answers]
    assert person.earnings()["Bonus"] == 30
    assert host.page.context.cookies() == []
