import logging
from urllib.parse import urlencode

import httpx
import pytest

from harness.participants import begin
from hunchlab.client import Refused
from tests.support.desk import finish
from tests.support.fake_prolific import WORKSPACE
from tests.support.fake_recruiter import LoopbackServer, Reply, recruit_through

SIGNED = {"signed_links": True, "workspace": WORKSPACE}


def status(desk, url):
    try:
        desk.open(url)
    except Refused as refusal:
        return refusal.status
    return 200


def test_each_way_out_has_its_own_code_and_only_finishing_shows_the_completion_code(listed, fake):
    declining, failing, leaving, finishing = (listed.arrive(number) for number in range(4))
    failing.consent()
    wrong = [9] * len(failing.boot.study.check)
    failing.check(wrong)
    begin(leaving)
    exits = [declining.boot.declined, failing.check(wrong, attempt=2).exit, leaving.withdraw().exit]
    before_the_end = finishing.boot.model_dump_json() + begin(finishing).model_dump_json()
    exits.append(finish(finishing).exit)
    for number, way_out in enumerate(exits):
        fake.hand_in(fake.person(number), way_out.url)
    assert [work.status for work in fake.books.work.values()] == [
        *["RETURNED"] * 3,
        "AWAITING REVIEW",
    ]
    assert len({way_out.code for way_out in exits}) == 4
    bot = listed.lab.open(**{"as": "bot"})
    assert exits[-1].code not in before_the_end + bot.boot.model_dump_json()
    assert finish(bot).exit.code is None


def test_prolific_is_asked_whose_submission_it_is(listed, fake):
    link = httpx.URL(fake.accept(fake.person(0)))
    assert status(listed, link) == 200
    assert status(listed, link.copy_set_param("PROLIFIC_PID", fake.person(1))) == 403
    assert status(listed, link.copy_set_param("SESSION_ID", "0" * 24)) == 403
    assert status(listed, link.copy_set_param("PROLIFIC_PID", "{{%PROLIFIC_PID%}}")) == 400
    assert status(listed, link.copy_remove_param("SESSION_ID")) == 400


def test_a_submission_in_another_study_admits_nobody(listed, fake):
    [ours] = fake.books.listings.values()
    for number, url in enumerate(["https://127.0.0.1/s/exp2", "https://127.0.0.1:444/s/exp1"]):
        other = ours | {"id": f"other{number}"}
        fake.books.listings[other["id"]] = other
        link = httpx.URL(fake.accept(fake.person(number))).copy_set_param("STUDY_ID", ours["id"])
        other["external_study_url"] = url
        assert status(listed, link) == 403


def test_a_quotas_child_study_and_one_not_yet_adopted_are_this_study(listed, fake):
    [ours] = fake.books.listings.values()
    fake.books.listings["child"] = child = ours | {"id": "child", "parent": ours["id"]}
    link = fake.accept(fake.person(0))
    del child["external_study_url"]
    assert status(listed, link) == 200
    fake.books.listings["by_hand"] = ours | {"id": "by_hand"}
    assert status(listed, fake.accept(fake.person(1))) == 200


def test_editing_the_links_study_id_does_not_hand_one_run_in_twice(listed, fake):
    listed.finish(0)
    [pilot] = fake.books.listings
    listed.run("recruit", "stop", "exp1")
    listed.open_listing()
    link = httpx.URL(fake.accept(fake.person(0)))
    assert status(listed, link.copy_set_param("STUDY_ID", pilot)) == 403
    assert status(listed, link.copy_remove_param("STUDY_ID")) == 403


def test_the_server_neither_calls_nor_waits_when_prolific_asks_for_quiet(listed, fake):
    fake.faults["submission"], fake.retry_after = "429", "3600"
    for number in range(3):
        assert status(listed, fake.accept(fake.person(number))) == 200
    assert fake.calls.count("submission") == 1


@pytest.mark.parametrize("fault", ["lost request", "429", "403"])
def test_an_outage_at_prolific_turns_nobody_away(listed, fake, fault):
    fake.faults["submission"] = fault
    assert status(listed, fake.accept(fake.person(0))) == 200
    assert not fake.faults


def test_a_signed_link_takes_the_id_from_the_token(desk, fake):
    desk.open_listing(prolific=SIGNED)
    link = httpx.URL(fake.accept(fake.person(0)))
    assert (
        desk.open(link.copy_set_param("PROLIFIC_PID", "other")).boot.key == desk.open(link).boot.key
    )
    assert status(desk, link.copy_remove_param("prolific_token")) == 403
    assert fake.calls.count("keys") == 1


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"age_s": 1800}, 200),
        ({"age_s": 2 * 86_400}, 403),
        ({"key": "someone else's"}, 403),
        ({"iss": "https://127.0.0.1"}, 403),
        ({"aud": "https://127.0.0.1/s/exp2"}, 403),
        ({"aud": "https://127.0.0.1:444/s/exp1"}, 403),
        ({"prolific": {"workspace_id": "another", "PROLIFIC_PID": "ann"}}, 403),
    ],
)
def test_a_token_must_be_prolifics_and_for_this_study(desk, fake, changes, expected):
    recruit_through(desk.lab.workspace, "exp1", "prolific", "https://127.0.0.1", prolific=SIGNED)
    values = {"PROLIFIC_PID": "ann", "SESSION_ID": "work"}
    token = fake.sign(f"https://127.0.0.1/s/exp1?{urlencode(values)}", values, **changes)
    assert status(desk, f"/s/exp1?prolific_token={token}") == expected


@pytest.mark.parametrize("service", ["mturk"])
def test_mturks_form_goes_to_its_two_origins_only(listed, fake):
    link = httpx.URL(fake.accept(fake.person(0)))
    for origin in ["https://www.mturk.com.example.invalid", "http://www.mturk.com", "javascript:1"]:
        assert status(listed, link.copy_set_param("turkSubmitTo", origin)) == 403
    sandbox = "https://workersandbox.mturk.com"
    run = finish(listed.open(link.copy_set_param("turkSubmitTo", sandbox)))
    assert run.exit.url == f"{sandbox}/mturk/externalSubmit"


@pytest.mark.parametrize("service", ["mturk"])
def test_a_worker_who_accepts_again_hands_in_the_newer_assignment(listed, fake):
    finish(listed.arrive(0))
    run = listed.arrive(0).resume()
    assert run.exit.form["assignmentId"] == list(fake.books.work)[1]


@pytest.mark.parametrize("service", ["prolific", "mturk"])
def test_one_run_cannot_be_handed_in_to_a_later_listing_too(listed, fake):
    pilot = fake.accept(fake.person(0))
    finish(listed.open(pilot))
    begin(listed.arrive(1))
    listed.run("recruit", "stop", "exp1")
    listed.open_listing()
    assert status(listed, fake.accept(fake.person(0))) == 403
    assert listed.open(pilot).resume().exit.url
    assert finish(listed.arrive(1)).exit.url


def test_one_run_cannot_be_handed_in_to_a_later_project_on_connect(desk):
    connect = {"completion_url": "https://127.0.0.1/participant/project/AB12CD/complete"}
    recruit_through(desk.lab.workspace, "exp1", "connect", connect=connect)
    finish(desk.lab.open(participantId="A11CE", projectId="pilot"))
    assert status(desk, "/s/exp1?participantId=A11CE&projectId=main") == 403
    assert status(desk, "/s/exp1?participantId=A11CE") == 200


def test_connects_redirect_is_for_finishers_and_stays_out_of_exports(desk, tmp_path):
    redirect = "https://127.0.0.1/participant/project/AB12CD/complete"
    recruit_through(desk.lab.workspace, "exp1", "connect", connect={"completion_url": redirect})
    assert status(desk, "/s/exp1") == 400
    leaving = desk.lab.open(participantId="B0B")
    begin(leaving)
    assert "AB12CD" not in leaving.boot.model_dump_json() + leaving.withdraw().model_dump_json()
    assert finish(desk.lab.open(participantId="A11CE", projectId="1")).exit.url == redirect
    desk.run("export", "exp1", "--out", tmp_path / "out")
    assert not [path for path in tmp_path.glob("out/**/*.*") if b"AB12CD" in path.read_bytes()]


class FakeSona(LoopbackServer):
    def __init__(self):
        self.credited = []
        self.is_down = False

    def respond(self, request):
        assert request.path == "/services/SonaAPI.svc/WebstudyCredit"
        if self.is_down:
            return None
        inner = "<a:Errors><b:string>Authentication failed.</b:string></a:Errors>"
        if (request.query["experiment_id"], request.query["credit_token"]) == ("42", "s3cret"):
            self.credited.append(request.query["survey_code"])
            inner = "<a:Errors/><a:Result><a:credit_status>G</a:credit_status></a:Result>"
        return Reply(200, f'<Reply xmlns:a="urn:a" xmlns:b="urn:b">{inner}</Reply>'.encode())


@pytest.fixture
def sona(lab, monkeypatch):
    monkeypatch.setenv("SONA_TOKEN_42", "s3cret")
    with FakeSona() as sona:
        recruit_through(lab.workspace, "exp1", "sona", sona={"site": sona.url, "experiment_id": 42})
        yield sona


def test_sonas_credit_is_granted_once_by_the_server(desk, sona):
    assert status(desk, "/s/exp1?survey_code=%25SURVEY_CODE%25") == 400
    tab = desk.lab.open(survey_code="31337")
    run = finish(tab)
    tab.resume()
    assert sona.credited == ["31337"]
    assert "s3cret" not in run.model_dump_json()
    assert "no-credit" not in desk.pay()


@pytest.mark.parametrize("token", ["s3cret", "s3cret-but-wrong"])
def test_a_credit_that_failed_is_listed_and_tried_again(desk, sona, monkeypatch, caplog, token):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SONA_TOKEN_42", token)
    sona.is_down = token == "s3cret"
    tab = desk.lab.open(survey_code="31337")
    assert finish(tab).exit.code
    assert "Sona credit not granted (no-credit): 1 person" in desk.pay()
    assert "not granted" in caplog.text
    assert "s3cret" not in caplog.text
    sona.is_down = False
    monkeypatch.setenv("SONA_TOKEN_42", "s3cret")
    tab.resume()
    assert sona.credited == ["31337"]
