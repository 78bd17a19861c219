"""Who is let in, and which place in the design they get."""

from collections import Counter
from random import Random

import pytest

from harness.participants import answer_all, begin, right_answers, take_part
from hunchlab.client import Refused
from hunchlab.webapp.store.controls import set_controls
from hunchlab.webapp.store.schema import participants, slots

MINUTE = 60


def test_nothing_is_stored_before_consent(lab):
    for _ in range(3):
        tab = lab.open(id="ann")
    assert lab.http.head("/s/exp1?id=ann").status_code == 200
    with pytest.raises(Refused, match="not begun"):
        tab.resume()
    assert lab.rows(participants) == lab.rows(slots) == []
    assert take_part(lab.open(id="ann")).stage == "finished"
    assert [row.slot for row in lab.rows(participants)] == [0]


def test_two_ids_in_one_browser_are_two_people(sqlite_lab):
    tabs = [sqlite_lab.open(id="ann"), sqlite_lab.open(ID="bob"), sqlite_lab.open()]
    assert len({take_part(tab).exit.code for tab in tabs}) == 3
    assert len({tab.boot.key for tab in tabs}) == 3
    assert [row.recruiter_id for row in sqlite_lab.rows(participants)] == ["ann", "bob", None]
    assert not sqlite_lab.http.cookies


def test_a_wrong_link_gets_a_clear_page(sqlite_lab):
    for link in ["/s/exp9", "/s/EXP1", "/s/", "/s/exp1.toml", "/static/absent.js"]:
        page = sqlite_lab.http.get(link)
        assert (page.status_code, "check the link" in page.text) == (404, True), link
    for link in ["/s/exp1?as=preveiw", "/s/exp1?as=person", "/s/exp1?as=preview&slot=-1"]:
        assert sqlite_lab.http.get(link).status_code == 400, link


def test_someone_who_met_the_same_items_is_turned_away_before_consent(lab):
    opened_earlier = lab.open("exp4", id="ann")
    take_part(lab.open("exp1", id="ann"))
    page = lab.http.get("/s/exp3?id=ann")
    assert (page.status_code, "already taken part" in page.text) == (403, True)
    with pytest.raises(Refused, match="same questions"):
        opened_earlier.consent()
    assert take_part(lab.open("exp3", id="bob")).stage == "finished"
    lab.revise("exp3", recruitment={"allow_previous": ["exp1"]})
    assert take_part(lab.open("exp3", id="ann")).stage == "finished"


def test_a_study_with_other_questions_is_open_to_them(sqlite_lab):
    take_part(sqlite_lab.open("exp1", id="ann"))
    sqlite_lab.revise("exp3", trial={"cue": "Picture {cue}", "deadline_ms": 5000})
    assert take_part(sqlite_lab.open("exp3", id="ann")).stage == "finished"


def test_previews_and_bots_count_in_no_balance_pay_or_export(lab):
    for kind in ["preview", "bot"] * 10:
        run = take_part(lab.open("exp2", **{"as": kind, "id": "ann"}))
        assert (run.stage, run.exit.code, run.exit.url) == ("finished", None, None)
    assert lab.export("exp2") == ([], [])
    take_part(lab.open("exp2", id="ann"))
    assert [row.slot for row in lab.rows(participants) if row.kind == "person"] == [0]
    assert [row["simulated"] for row in lab.export("exp2")[1]] == ["FALSE"]
    everyone = lab.export("exp2", include_simulated=True)[1]
    assert Counter(row["simulated"] for row in everyone) == {"TRUE": 10, "FALSE": 1}


def test_a_preview_can_ask_for_any_slot(sqlite_lab):
    for _ in range(2):
        run = begin(sqlite_lab.open(**{"as": "preview", "slot": 5}))
        assert {trial.assigned.slot for trial in run.trials} == {5}
    assert sqlite_lab.rows(slots) == []


def test_a_bot_is_not_told_the_check_answers(sqlite_lab):
    boot = sqlite_lab.open(**{"as": "bot"}).boot
    assert "[model]" in boot.study_file
    assert "answer =" not in boot.study_file


def test_slots_of_those_who_left_are_given_again_and_active_ones_are_not(lab):
    tabs = [lab.open() for _ in range(5)]
    finished, slow, dropped, withdrawn, failed = tabs
    take_part(finished)
    shown = begin(slow).trials
    begin(dropped), begin(withdrawn), failed.consent()
    withdrawn.withdraw()
    for attempt in (1, 2):
        failed.check([9] * len(right_answers()), attempt=attempt)
    lab.seconds += 20 * MINUTE
    slow.save(answer_all(shown[:1]))
    lab.seconds += 20 * MINUTE
    for _ in range(4):
        lab.open().consent()
    assert [row.slot for row in lab.rows(participants)[5:]] == [2, 3, 4, 5]
    assert take_part(dropped).stage == "finished"


def test_pause_and_cap_stop_only_new_people(lab):
    def control(**changes):
        with lab.store.writing() as db:
            set_controls(db, "exp1", **changes)

    control(cap=2, plan_hash="abc")
    first, second, third = (lab.open(id=name) for name in ("ann", "bob", "cat"))
    begin(first), begin(second)
    with pytest.raises(Refused, match="all the participants"):
        third.consent()
    control(paused=True)
    assert "paused" in lab.http.get("/s/exp1?id=dan").text
    assert take_part(lab.open(id="ann")).stage == "finished"
    assert take_part(lab.open(**{"as": "preview"})).stage == "finished"
    control(paused=False)
    lab.seconds += 31 * MINUTE
    assert take_part(third).stage == "finished"
    assert {row["plan_hash"] for row in lab.export()[1]} == {"abc"}


def test_an_anonymous_person_can_reload_a_paused_study(sqlite_lab):
    before = sqlite_lab.open()
    begin(before)
    with sqlite_lab.store.writing() as db:
        set_controls(db, "exp1", paused=True)
    reloaded = sqlite_lab.open()
    assert reloaded.boot.refusal.error == "paused"
    with pytest.raises(Refused, match="not taking new"):
        reloaded.consent()
    reloaded.boot = before.boot
    assert reloaded.resume().stage == "trials"


def test_after_30_percent_drop_out_their_cells_refill_and_they_are_reported(lab):
    lab.seconds, leavers = 1_000_000_000, set(Random(0).sample(range(200), 60))
    tabs = [lab.open() for _ in range(200)]
    outboxes = [answer_all(begin(tab).trials) for tab in tabs]
    for number, (tab, outbox) in enumerate(zip(tabs, outboxes, strict=True)):
        tab.save(outbox[:2] if number in leavers else outbox)
        if number not in leavers:
            tab.finish()
    lab.seconds += 31 * MINUTE
    for _ in leavers:
        tab = lab.open()
        tab.save(answer_all(begin(tab).trials))
        tab.finish()
    rows, people = lab.export()
    assert Counter(row["status"] for row in people) == {"finished": 200, "dropped_out": 60}
    cells = Counter((row["item"], row["condition"]) for row in rows if row["finished"] == "TRUE")
    assert (len(cells), set(cells.values())) == (36, {50})
