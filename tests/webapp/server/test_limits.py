"""Malformed, oversized and too frequent requests, and the headers that protect a page."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.participants import answer, answer_all, begin, take_part
from hunchlab.client import Refused
from hunchlab.experiments.scoring import Answer
from hunchlab.webapp.participant.rate_limits import RUN_REQUESTS_PER_MINUTE
from hunchlab.webapp.protocol import MAX_BATCH, MAX_BODY_BYTES, Response
from hunchlab.webapp.server.api import STEPS
from hunchlab.webapp.store.schema import metadata, participants, trials
from hunchlab.webapp.workspace import Settings

MAX_COMMENT_CHARS = 5000
JUDGMENT = {"value": 50, "rt_ms": 900}
GOOD = {"trial": 1, "answers": {"judgment": JUDGMENT}}


def everything(lab):
    return [lab.rows(table) for table in metadata.sorted_tables]


def test_a_malformed_request_gets_a_4xx_and_stores_nothing(lab):
    tab = lab.open()
    begin(tab)
    before = everything(lab)
    wrong_answers = [
        {"value": 101},
        {"value": "50"},
        {"value": 49.5},
        {"value": True},
        {"rt_ms": -1},
        {"rt_ms": float("nan")},
        {"rt_ms": float("inf")},
        {"input": "telepathy"},
        {"cents": 1000},
    ]
    wrong_forms = [{"comments": "x" * (MAX_COMMENT_CHARS + 1)}, {"comments": "\ud83d"}, {"age": 0}]
    faults = [{"trial": 0}, {"trial": 11}, {"trial": 2**70}, {"bonus_cents": 1000}]
    faults += [{"flags": ["bored"]}, {"answers": {"unasked": JUDGMENT}}]
    faults += [{"answers": {"judgment": JUDGMENT | wrong}} for wrong in wrong_answers]
    faults += [
        {"trial": 10, "answers": {name: {"value": value, "rt_ms": 900}}}
        for form in wrong_forms
        for name, value in form.items()
    ]
    bodies = [("save", {"responses": [GOOD, GOOD | {"trial": 2} | fault]}) for fault in faults]
    bodies += [
        ("save", {"responses": [GOOD] * (MAX_BATCH + 1)}),
        ("save", {"responses": [GOOD], "begun": 11}),
        ("consent", {}),
    ]
    requests = [(step, json.dumps({"token": tab.token} | body)) for step, body in bodies]
    requests += [("save", content) for content in ("", "{", "[]", "null", b"\xff", "[" * 100_000)]
    for step, content in requests:
        reply = lab.http.post(f"/api/{step}", content=content)
        assert (reply.status_code, reply.json()["error"]) == (400, "malformed"), content[:200]
    assert lab.http.get("/api/save").status_code == 405
    assert lab.http.post("/api/pay").status_code == 404
    assert everything(lab) == before


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
fields = sorted({name for model, _ in STEPS.values() for name in model.model_fields})
answers = st.dictionaries(st.sampled_from(sorted(Answer.model_fields)), values, max_size=2)
trial_bodies = st.one_of(
    st.dictionaries(st.sampled_from(sorted(Response.model_fields)), values, max_size=2),
    answers.map(lambda changes: {"answers": {"judgment": JUDGMENT | changes}}),
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    path=st.sampled_from(sorted(STEPS)),
    changes=st.dictionaries(st.sampled_from(fields), values, max_size=1),
    trial=trial_bodies,
    query=st.dictionaries(st.sampled_from(["id", "as", "slot"]), st.text(max_size=8)),
)
def test_no_input_causes_a_500(lab, path, changes, trial, query):
    assert lab.http.get("/s/exp2", params=query).status_code < 500
    tab = lab.open("exp2")
    (tab.consent if path == "/api/check" else lambda: begin(tab))()
    valid = {"token": tab.token, "ticket": tab.boot.ticket, "tab": tab.name, "attempt": 1}
    valid |= {"answers": [0], "responses": [GOOD | trial]}
    body = {name: valid[name] for name in STEPS[path][0].model_fields if name in valid}
    assert lab.http.post(path, content=json.dumps(body | changes)).status_code < 500


def test_the_largest_real_requests_fit_and_a_larger_one_is_refused(sqlite_lab):
    sqlite_lab.revise("exp4", digit_load={"length": 100})
    tab = sqlite_lab.open("exp4")
    shown = begin(tab).trials
    longest = answer(shown[0], digit_ms=[10_016.7] * 100)
    tab.save([longest] * (MAX_BATCH - 9) + answer_all(shown))
    assert tab.finish(comments="🙂" * MAX_COMMENT_CHARS).stage == "finished"
    reply = sqlite_lab.http.post("/api/save", content=b" " * (MAX_BODY_BYTES + 1))
    assert (reply.status_code, "262,144 bytes" in reply.json()["message"]) == (413, True)


def test_a_flood_of_entries_is_refused_and_holds_up_nobody_under_way(sqlite_lab):
    lab = sqlite_lab
    object.__setattr__(lab.workspace, "settings", Settings(entries_per_minute=5))
    lab.restart()
    tab, late = lab.open(), lab.open()
    outbox = answer_all(begin(tab).trials)
    pages = [lab.http.get("/s/exp1") for _ in range(4)]
    assert [page.status_code for page in pages] == [200, 200, 429, 429]
    assert ("wait a moment" in pages[-1].text, pages[-1].headers["Retry-After"]) == (True, "60")
    with pytest.raises(Refused, match="wait a moment"):
        late.consent()
    tab.save(outbox)
    assert tab.finish().stage == "finished"
    elsewhere = lab.app.test_client().get("/s/exp1", environ_base={"REMOTE_ADDR": "127.0.0.2"})
    assert elsewhere.status_code == 200
    lab.seconds += 60
    assert take_part(late).stage == "finished"


def test_one_runaway_page_is_slowed_and_its_classmates_are_not(sqlite_lab):
    runaway, classmate = sqlite_lab.open(), sqlite_lab.open()
    outbox = answer_all(begin(runaway).trials)
    for _ in range(RUN_REQUESTS_PER_MINUTE - 1):
        runaway.save([])
    with pytest.raises(Refused, match="wait a moment"):
        runaway.save(outbox)
    assert sqlite_lab.rows(trials) == []
    assert take_part(classmate).stage == "finished"
    sqlite_lab.seconds += 60
    assert runaway.save(outbox).bonus_cents == 90


def test_pages_allow_only_our_own_scripts_and_keep_the_link_private(sqlite_lab):
    for path in ("/s/exp1?id=ann", "/s/absent", "/"):
        headers = sqlite_lab.http.get(path).headers
        policy = headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert "unsafe" not in policy
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("same-origin", "no-store")


def test_no_address_or_browser_name_is_stored(lab):
    lab.http.headers.update({"User-Agent": "RareBrowser", "X-Forwarded-For": "127.0.0.99"})
    take_part(lab.open())
    assert len(lab.rows(participants)) == 1
    assert not any(trace in str(everything(lab)) for trace in ("127.0.0", "RareBrowser"))
