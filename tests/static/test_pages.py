"""The screens around the trials."""

import json

import pytest

from hunchlab.experiments.loading import dump_study
from tests.support.fake_recruiter import recruit_through


def test_declining_stores_nothing_and_can_be_undone(lab, enter):
    person = enter("plain")
    person.wait_for("consent")
    person.press("I do not agree")
    person.wait_for("declined")
    assert lab.rows(person, "participants.csv") == []
    person.press("Back to the consent form")
    person.consent()
    assert len(lab.rows(person, "participants.csv")) == 1


def test_dashes_in_a_study_text_become_a_list(enter):
    person = enter("weather")
    person.consent()
    assert person.view.get_by_role("listitem").all_inner_texts() == ["look", "judge"]


@pytest.mark.parametrize(
    ("right", "screen", "status"), [(True, "practice", "active"), (False, "failed", "failed_check")]
)
def test_the_second_attempt_at_the_check_decides(lab, enter, right, screen, status):
    person = enter("exp1")
    person.consent()
    person.press("Continue")
    person.wait_for("check")
    person.press("Continue")
    assert person.text(".hint") == "Please answer every question."
    person.take_check(person.study, right=False)
    person.wait_for("check")
    assert "1 attempt left" in person.text()
    person.take_check(person.study, right=right)
    person.wait_for(screen)
    [record] = lab.rows(person, "participants.csv")
    assert (record["status"], record["check_attempts"]) == (status, "2")


def test_an_impossible_age_is_asked_again_and_half_an_emoji_is_dropped(lab, start):
    person = start("plain")
    for _ in range(3):
        person.trial(person.study)
    person.wait_for("survey")
    person.view.fill("[name=age]", "340")
    person.view.evaluate("document.querySelector('textarea').value = 'ok' + '🙂'[0]")
    person.press("Finish")
    assert person.text(".hint >> nth=0") == "“340” is not a whole number from 1 to 120."
    person.finish(person.study, age=34)
    [record] = lab.rows(person, "participants.csv")
    assert (record["age"], record["comments"]) == ("34", "ok")


@pytest.mark.parametrize("typed", ["٣٤", "۳۴", "३४", "３４ "])
def test_age_may_be_typed_in_any_script(lab, start, typed):
    person = start("plain")
    for _ in range(3):
        person.trial(person.study)
    person.finish(person.study, age=typed)
    assert lab.rows(person, "participants.csv")[0]["age"] == "34"


def test_a_preview_says_so_and_gives_no_code(lab, enter):
    person = enter("plain", url=f"{lab.server.url}/s/plain?as=preview")
    person.complete(person.study)
    assert "Preview" in person.text("header")
    assert person.view.locator(".code").count() == 0


@pytest.mark.parametrize(
    ("form", "expected"), [(None, ("GET", None)), ({"id": "A 1"}, ("POST", "id=A+1"))]
)
def test_the_way_back_to_the_recruiter_is_a_link_or_a_form(lab, enter, form, expected):
    person = enter("weather")
    way_back = {"url": f"{lab.server.url}/healthz", "form": form, "recruiter": "the panel"}

    def add_way_back(route):
        route.fulfill(body=json.dumps(route.fetch().json() | {"exit": way_back}))

    person.page.route("**/api/finish", add_way_back)
    person.complete(person.study)
    person.page.unroute_all(behavior="wait")
    with person.page.expect_navigation(url=way_back["url"]) as arrival:
        person.press("Return to the panel")
    sent = arrival.value.request
    assert (sent.method, sent.post_data) == expected


def test_the_debrief_arrives_only_at_the_end(lab, enter):
    study = lab.study("plain")
    text = study.text.model_dump() | {"debrief": "We expect subadditivity."}
    path = lab.server.workspace.studies_folder / "blind.toml"
    path.write_text(dump_study(study.revised(name="blind", text=text)), encoding="utf-8")
    person = enter("blind")
    person.begin(person.study)
    assert "subadditivity" not in person.page.content()
    with person.page.expect_response("**/api/resume") as resumed:
        person.page.reload()
    assert "subadditivity" not in resumed.value.text()
    for _ in range(3):
        person.trial(person.study)
    person.finish(person.study)
    assert "We expect subadditivity." in person.text()


@pytest.mark.parametrize("ending", ["declined", "failed", "withdrawn"])
def test_leaving_early_says_what_is_paid_and_what_to_do(lab, enter, ending):
    name, workspace = f"panel-{ending}", lab.server.workspace
    study = lab.study("exp2").revised(name=name)
    (workspace.studies_folder / f"{name}.toml").write_text(dump_study(study), encoding="utf-8")
    recruit_through(workspace, name, "prolific")
    person = enter(name, url=f"{lab.server.url}/s/{name}?PROLIFIC_PID={ending}&SESSION_ID=1")
    if ending == "declined":
        person.wait_for("consent")
        person.press("I do not agree")
    elif ending == "failed":
        person.consent()
        person.press("Continue")
        for _ in range(2):
            person.take_check(study, right=False)
    else:
        person.consent()
        person.withdraw()
    person.wait_for(ending)
    assert "no payment, bonus or credit" in person.text()
    assert "return your submission" in person.text()
    assert "completion code" not in person.text()
    assert "?cc=" in person.view.get_by_text("Return to Prolific").get_attribute("href")


def test_a_browser_without_abort_signal_timeout_can_take_part(enter):
    person = enter("plain", script="delete AbortSignal.timeout")
    person.complete(person.study)
    assert person.earnings()["Bonus"] == 30


def test_a_browser_that_could_not_offer_withdrawal_is_told_before_consent(enter):
    person = enter("plain", script="delete window.HTMLDialogElement")
    assert person.wait_for("stopped", "consent") == "stopped"
    assert "too old" in person.text()
