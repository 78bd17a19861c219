"""The task goes on without the server, and every answer arrives once."""

import json

import pytest

from harness.browser import Participant
from harness.servers import make_workspace, running_postgres, serving
from hunchlab.experiments.loading import load_study

TOO_FAST = json.dumps({"error": "too_fast", "message": "Please wait."})


def lose_the_reply(route):
    route.fetch()
    route.abort()


FAULTS = {
    "no network": lambda route: route.abort(),
    "reply lost": lose_the_reply,
    "rate limit": lambda route: route.fulfill(status=429, body=TOO_FAST),
    "Wi-Fi login page": lambda route: route.fulfill(content_type="text/html", body="Log in"),
}


def await_notice(person):
    person.page.get_by_text("We cannot reach the server").wait_for()


def reconnect(person):
    person.page.unroute_all(behavior="wait")
    person.page.evaluate("dispatchEvent(new Event('online'))")


@pytest.mark.parametrize("fault", FAULTS)
def test_answers_wait_and_the_code_waits_for_them(lab, start, fault):
    person = start("speeded")
    person.trial(person.study, 11, rt_ms=500)
    person.page.get_by_text("Bonus: $0.19").wait_for()
    person.page.route("**/api/save", FAULTS[fault])
    person.trial(person.study, 22, rt_ms=1000)
    person.trial(person.study, 33, rt_ms=1500)
    person.wait_for("survey")
    person.press("Finish")
    person.wait_for("saving")
    await_notice(person)
    assert len(lab.rows(person)) == (2 if fault == "reply lost" else 1)

    reconnect(person)
    person.wait_for("debrief")
    assert person.text("#connection") == ""
    assert lab.column(person, "rt_ms") == ["500.0", "1000.0", "1500.0"]
    assert lab.column(person, "bonus_cents") == ["19", "18", "17"]
    assert person.earnings()["Bonus"] == 54


def test_the_outbox_survives_a_reload(lab, start):
    person = start("plain", script="navigator.sendBeacon = () => false")
    person.page.route("**/api/save", FAULTS["no network"])
    person.trial(person.study, 11)
    person.trial(person.study, 22)
    person.wait_for("cue")
    person.page.reload()
    person.wait_for("cue")
    assert person.text("#place") == "Round 3 of 3"
    assert lab.rows(person) == []
    reconnect(person)
    person.trial(person.study, 33)
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["11", "22", "33"]


def test_a_killed_server_costs_no_answer(lab, start):
    person = start("plain")
    person.trial(person.study, 11)
    lab.server.kill()
    try:
        person.trial(person.study, 22)
        await_notice(person)
        person.trial(person.study, 33)
    finally:
        lab.server.start()
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["11", "22", "33"]


def test_a_stopped_database_costs_no_answer(browser, tmp_path):
    study = load_study("exp2")
    with (
        running_postgres() as postgres,
        serving(make_workspace(tmp_path, postgres.new_database())) as server,
        Participant.open(browser, f"{server.url}/s/exp2") as person,
    ):
        person.begin(study)
        postgres.stop()
        try:
            for _ in range(study.timeline.n_trials):
                person.trial(study)
            person.press("Finish")
            person.wait_for("saving")
            await_notice(person)
            assert person.page.request.get(f"{server.url}/healthz").status == 503
        finally:
            postgres.start()
        reconnect(person)
        person.wait_for("debrief")
        assert person.earnings()["Bonus"] == 30


def test_a_repeated_check_uses_one_attempt(lab, enter):
    person = enter("exp2")
    person.consent()
    person.press("Continue")
    person.page.route("**/api/check", lose_the_reply, times=1)
    person.take_check(person.study, right=False)
    person.wait_for("check")
    assert "1 attempt left" in person.text()


@pytest.mark.parametrize("fault", ["no network", "reply lost"])
@pytest.mark.parametrize("agrees_again", [False, True])
def test_the_last_choice_on_the_consent_form_holds(lab, enter, fault, agrees_again):
    person = enter("plain")
    person.wait_for("consent")
    person.page.route("**/api/consent", FAULTS[fault])
    person.page.route("**/api/decline", FAULTS["no network"])
    person.press("I agree")
    await_notice(person)
    person.press("I do not agree")
    person.wait_for("declined")
    if agrees_again:
        person.press("Back to the consent form")
        person.wait_for("consent")
        person.press("I agree")
    with person.page.expect_response("**/api/decline"):
        reconnect(person)
    person.wait_for("instructions" if agrees_again else "declined")
    assert len(lab.rows(person, "participants.csv")) == agrees_again


def close_during_an_outage(person):
    """A new tab of the same browser, after the old one was closed in spite of its prompt."""
    await_notice(person)
    with person.page.expect_event("dialog") as prompt:
        person.page.close(run_before_unload=True)
    assert prompt.value.type == "beforeunload"
    with person.page.expect_event("close"):
        prompt.value.accept()
    person.page.context.set_offline(False)
    return Participant(person.page.context.new_page())


@pytest.mark.parametrize("choice", ["That was me", "Start as a new participant"])
def test_what_a_closed_tab_left_unsent_is_sent_on_the_next_visit(lab, start, choice):
    url, comment = f"{lab.server.url}/s/plain", f"Closed, and then: {choice}"
    person = start("plain", url=url, hz=None)
    person.page.context.set_offline(True)
    for judgment in (11, 22, 33):
        person.trial(person.study, judgment)
    person.wait_for("survey")
    person.view.fill("[name=comments]", comment)
    person.press("Finish")
    visitor = close_during_an_outage(person)
    with visitor.page.expect_response("**/api/finish"):
        visitor.page.goto(url)
    [run] = [row for row in lab.exported("plain", "participants.csv") if row["comments"] == comment]
    rows = lab.exported("plain", "trials.csv")
    judgments = [row["judgment"] for row in rows if row["participant"] == run["participant"]]
    assert (run["status"], judgments) == ("finished", ["11", "22", "33"])
    visitor.wait_for("returning")
    visitor.press(choice)
    visitor.wait_for("debrief" if choice == "That was me" else "consent")
    assert "judgment" not in visitor.view.evaluate("JSON.stringify({ ...localStorage })")


def test_a_withdrawal_that_a_closed_tab_left_is_carried_out_on_any_visit(lab, start):
    person = start("plain", hz=None)
    with person.page.expect_response("**/api/save"):
        person.trial(person.study, 11)
    person.page.context.set_offline(True)
    person.press("Withdraw from the study")
    person.press("Withdraw")
    visitor = close_during_an_outage(person)
    with visitor.page.expect_response("**/api/withdraw"):
        visitor.page.goto(f"{lab.server.url}/s/exp2")
    assert lab.rows(person) == []
