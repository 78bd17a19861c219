"""People who are under way finish through their own service when the study moves to another."""

from itertools import permutations

import pytest

from harness.participants import answer_all, begin, take_part
from harness.servers import free_port
from hunchlab.client import Refused, Tab
from tests.support.fake_recruiter import environment

NOWHERE = f"http://127.0.0.1:{free_port()}"
SETTINGS = {
    "connect": {"connect": {"completion_url": "https://127.0.0.1/complete"}},
    "sona": {"sona": {"site": NOWHERE, "experiment_id": 42}},
}
LINKS = {
    "link": "id=k{n}",
    "prolific": "PROLIFIC_PID=k{n}&STUDY_ID=s1&SESSION_ID=w{n}",
    "mturk": "workerId=K{n}&assignmentId=W{n}&turkSubmitTo=https://www.mturk.com",
    "connect": "participantId=K{n}&projectId=p1",
    "sona": "survey_code=3133{n}",
}
NAMES = {"link": None, "prolific": "Prolific", "mturk": "MTurk"}
NAMES |= {"connect": "Connect", "sona": "Sona"}


@pytest.fixture(autouse=True)
def _no_recruiter_is_asked(monkeypatch):
    for name in [*environment(NOWHERE), "SONA_TOKEN_42"]:
        monkeypatch.delenv(name, raising=False)


def use(lab, service, **sections):
    """Name the service, and delete the settings of any other."""
    lab.revise("exp1", recruitment={"service": service, **SETTINGS.get(service, {})}, **sections)


def arrive(lab, service, number):
    return Tab(lab.http, f"/s/exp1?{LINKS[service].format(n=number)}", patience_s=0)


@pytest.mark.parametrize(("before", "after"), list(permutations(LINKS, 2)))
def test_they_reload_and_finish_the_way_that_they_came(sqlite_lab, before, after):
    use(sqlite_lab, before)
    first = arrive(sqlite_lab, before, 1)
    first.save(answer_all(begin(first).trials[:2]))
    use(sqlite_lab, after)
    assert take_part(arrive(sqlite_lab, after, 2)).exit.recruiter == NAMES[after]
    sqlite_lab.restart()
    reloaded = arrive(sqlite_lab, before, 1)
    assert reloaded.resume().stored == [1, 2]
    assert take_part(reloaded).exit.recruiter == NAMES[before]
    assert [person["status"] for person in sqlite_lab.export()[1]] == ["finished"] * 2


def test_the_old_link_outlasts_further_edits_and_admits_nobody_new(lab):
    use(lab, "sona")
    begin(arrive(lab, "sona", 1))
    for title, service in [("Second", "connect"), ("Third", "prolific")]:
        use(lab, service, title=title)
        with pytest.raises(Refused, match="400"):
            arrive(lab, "sona", 2)
    assert take_part(arrive(lab, "sona", 1)).exit.recruiter == "Sona"


def test_the_bare_link_enrols_nobody_once_a_service_is_named(lab):
    begin(lab.open())
    use(lab, "prolific")
    assert lab.http.get("/s/exp1").status_code == 400
    with pytest.raises(Refused):
        lab.open().consent()
    assert len(lab.export()[1]) == 1
    use(lab, "mturk")
    looking = lab.http.get("/s/exp1?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
    assert "Accept this HIT" in looking.text
