"""One participant's run through the API."""

import pytest

from harness.participants import (
    answer,
    answer_all,
    begin,
    is_among_digits,
    right_answers,
    stored_value,
    take_part,
)
from hunchlab.client import Refused
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.store.schema import participants, trials


def refusal(step, *args, **options):
    with pytest.raises(Refused) as caught:
        step(*args, **options)
    return caught.value.status, caught.value.error


@pytest.mark.parametrize(
    ("study", "base", "most"),
    [("exp1", 100, 90), ("exp2", 50, 30), ("exp3", 50, 180), ("exp4", 50, 180)],
)
def test_a_perfect_run_earns_the_most(lab, study, base, most):
    run = take_part(lab.open(study), lambda shown: [answer(t, rt_ms=200.0) for t in shown])
    assert (run.receipt.base_cents, run.receipt.bonus_cents) == (base, most)
    assert run.receipt.total_cents == base + most
    rows, [person] = lab.export(study)
    assert sum(int(row["bonus_cents"]) for row in rows) == int(person["bonus_cents"]) == most


def test_people_are_sent_no_condition_and_no_check_answer(sqlite_lab):
    replies = []
    sqlite_lab.http.event_hooks["response"] = [lambda reply: replies.append(reply.read().decode())]
    take_part(sqlite_lab.open("exp2"))
    sent = "".join(replies)
    assert "starting with" in sent
    for secret in ("typical", "packed", "unpacking", '"answer"', "answer ="):
        assert secret not in sent


def test_trials_come_only_after_the_check(lab):
    tab = lab.open()
    assert tab.consent().trials == []
    assert refusal(tab.save, [Response(trial=1)]) == (409, "wrong_stage")
    assert refusal(tab.finish) == (409, "wrong_stage")
    assert [trial.trial for trial in tab.check(right_answers()).trials] == list(range(1, 10))


def test_two_wrong_attempts_end_the_run_but_a_resent_one_does_not(lab):
    wrong = [1 - min(option, 1) for option in right_answers()]
    tab = lab.open()
    tab.consent()
    assert [tab.check(wrong).stage for _ in range(3)] == ["check"] * 3
    assert tab.check(wrong, attempt=2).stage == "failed"
    run = tab.check(right_answers(), attempt=3)
    assert (run.stage, run.trials, run.exit.code, run.receipt) == ("failed", [], None, None)
    assert lab.export()[1][0]["status"] == "failed_check"


def test_a_study_without_a_check_goes_straight_to_its_trials(sqlite_lab):
    sqlite_lab.revise("exp1", comprehension={})
    assert len(sqlite_lab.open().consent().trials) == 9


def test_a_repeated_save_is_stored_once_and_the_first_answer_stands(lab):
    tab = lab.open()
    first = begin(tab).trials[0]
    assert tab.save([answer(first, judgment=0)]).bonus_cents == 10
    assert tab.save([answer(first, judgment=99), answer(first)]).bonus_cents == 10
    assert [stored_value(row) for row in lab.rows(trials)] == [0]


def test_the_code_comes_only_after_every_trial_and_can_be_seen_again(lab):
    tab = lab.open(id="ann")
    responses = answer_all(begin(tab).trials)
    tab.save(responses[:3] + responses[4:])
    reply = lab.http.post("/api/finish", json={"token": tab.token})
    assert (reply.status_code, reply.json()["missing"]) == (409, [4, 10])
    assert tab.resume().exit is None
    tab.save(responses[3:4])
    run = tab.finish(comments="first")
    assert len(run.exit.code) == 8
    assert tab.finish(comments="second") == run
    assert tab.resume().exit == run.exit
    assert stored_value(lab.rows(trials)[-1], "comments") == "first"


@pytest.mark.parametrize(
    ("sent", "judgment", "slider", "bonus"),
    [
        ({"value": 40, "rt_ms": 4990.0}, 40, None, 10),
        ({"value": 40, "rt_ms": 5000.0}, 40, None, 10),
        ({"value": 40, "rt_ms": 5010.0}, None, 40, 0),
        ({"value": 40, "rt_ms": 100.0, "timed_out": True}, None, 40, 0),
        ({"timed_out": True}, None, None, 0),
        ({"timed_out": True, "value": 73}, None, 73, 0),
        ({}, None, None, 0),
    ],
)
def test_the_server_decides_what_came_in_time(sqlite_lab, sent, judgment, slider, bonus):
    tab = sqlite_lab.open("exp3")
    begin(tab)
    assert tab.save([Response(trial=1, answers={"judgment": sent})]).bonus_cents == bonus
    stored = sqlite_lab.rows(trials)[0].answers["judgment"]
    assert (stored.get("value"), stored.get("at_timeout")) == (judgment, slider)
    assert ("rt_ms" in stored) == (judgment is not None)
    assert ("timed_out" in stored) == (judgment is None and sent != {})


def test_a_reload_keeps_the_order_and_reveals_no_answer(lab):
    tab = lab.open("exp4", id="ann")
    before = begin(tab)
    tab.save([answer(before.trials[0], judgment=77, rt_ms=4321.5)], begun=2)
    lab.restart()
    again = lab.open("exp4", id="ann")
    after = again.resume()
    assert again.boot.enrolled
    assert (after.trials, after.stored, after.begun) == (before.trials, [1], 2)
    assert '"value"' not in after.model_dump_json()
    assert "4321.5" not in after.model_dump_json()
    again.save([Response(trial=2, flags=["reloaded"])])
    assert again.resume().begun is None


def test_the_older_tab_is_told_why_and_its_answers_are_kept(lab):
    old = lab.open(id="ann")
    shown = begin(old).trials
    new = lab.open(id="ANN")
    new.consent()
    assert old.save(answer_all(shown[:2])).stale
    assert not new.save(answer_all(shown)).stale
    assert refusal(old.finish) == (409, "stale_tab")
    assert new.finish().receipt.bonus_cents == 90
    assert len(lab.rows(participants)) == 1


def test_withdrawal_deletes_the_answers_for_good_and_keeps_the_pay(lab):
    tab = lab.open(id="ann")
    responses = answer_all(begin(tab).trials)
    tab.save(responses)
    finished = tab.finish(age=30, comments="private")
    run = tab.withdraw()
    assert (run.stage, run.receipt, run.exit) == ("withdrawn", finished.receipt, finished.exit)
    assert refusal(tab.save, responses) == (410, "gone")
    assert refusal(tab.finish, comments="private") == (410, "gone")
    assert tab.consent().stage == "withdrawn"
    assert (len(lab.rows(participants)), lab.rows(trials)) == (1, [])
    assert lab.export() == ([], [])


def test_a_probe_is_answered_once_and_only_by_the_browser_that_judged(lab):
    tab = lab.open("exp4")
    first = begin(tab).trials[0]
    right = answer(first)
    assert tab.save([answer(first, probe_answer=None)]).bonus_cents == 10
    assert tab.save([answer(first, judgment=99)]).bonus_cents == 10
    assert "probe" not in lab.rows(trials)[0].answers
    wrong = answer(first, probe_answer=not is_among_digits(first))
    assert tab.save([right, right, wrong]).bonus_cents == 20
    [row] = lab.rows(trials)
    assert (row.answers["probe"]["correct"], row.bonus_cents) == (True, 20)


def test_an_id_alone_goes_on_with_a_run_but_deletes_and_reveals_nothing(lab):
    owner = lab.open(id="s1001")
    responses = answer_all(begin(owner).trials)
    owner.save(responses[:2])
    guesser = lab.open(id="S1001")
    assert guesser.resume().bonus_cents == 0
    assert refusal(guesser.withdraw) == (409, "stale_tab")
    owner.resume()
    owner.save(responses)
    owner.finish()
    for step in (guesser.resume, guesser.consent):
        assert refusal(step) == (403, "took_part")
    for step in (guesser.finish, guesser.withdraw, lambda: guesser.check(right_answers())):
        assert refusal(step) == (409, "stale_tab")
    assert len(lab.trials()) == 9


@pytest.mark.parametrize(
    ("step", "body"),
    [
        ("save", {"responses": [{"trial": 1, "judgment": 40, "rt_ms": 900.0}]}),
        ("finish", {"age": 30, "comments": "none"}),
    ],
)
def test_a_page_of_the_first_release_is_told_to_reload(sqlite_lab, step, body):
    begin(tab := sqlite_lab.open())
    reply = sqlite_lab.http.post(f"/api/{step}", json={"token": tab.token} | body)
    assert (reply.status_code, sqlite_lab.rows(trials)) == (400, [])
    assert "Please reload" in reply.json()["message"]


def test_a_token_opens_only_its_own_run(sqlite_lab):
    ann, bob = sqlite_lab.open(id="ann"), sqlite_lab.open(id="bob")
    begin(ann), begin(bob)
    genuine = ann.token
    for token in (
        bob.token.split(".")[0] + genuine[genuine.index(".") :],
        ann.boot.ticket,
        "",
        "é",
    ):
        ann.token = token
        assert refusal(ann.withdraw) == (401, "bad_token")
    assert [row.stage for row in sqlite_lab.rows(participants)] == ["trials", "trials"]
