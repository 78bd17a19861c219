"""Keys through the API: what they pay, and that they stay on the server."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.servers import serving
from hunchlab.bots import run_bots
from hunchlab.client import Refused
from hunchlab.experiments.loading import parse_study
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.store.schema import debts, participants, trials
from tests.support.keyed_study import ANY_KEY, KEYED_STUDY

RIGHT = {"judgment": 70, "chance": 70, "pages": 7353, "third": 7355}
WRONG = {"judgment": 5, "chance": 5, "pages": 1, "third": 1}


def add_urns(lab, text=KEYED_STUDY):
    (lab.workspace.studies_folder / "urns.toml").write_text(text, encoding="utf-8")
    return lab


def responses(run, values=RIGHT):
    return [
        Response(
            trial=trial.trial,
            answers={name: {"value": values[name], "rt_ms": 900.0} for name in trial.questions},
        )
        for block in run.blocks
        if not block.practice
        for trial in block.trials
    ]


def take(lab, name, values=RIGHT):
    """A tab that has sent every answer, and those answers."""
    tab = lab.open("urns", id=name)
    given = responses(tab.consent(), values)
    tab.save(given)
    return tab, given


def test_receipt_export_and_ledger_agree_through_reloads_and_withdrawals(lab):
    add_urns(lab)
    receipts = {}
    for number in range(8):
        tab, given = take(lab, f"p{number}", [RIGHT, WRONG][number % 2])
        reloaded = lab.open("urns", id=f"p{number}")
        assert reloaded.resume().stage == "trials"
        reloaded.save(given)
        with pytest.raises(Refused, match="another tab"):
            tab.finish()
        receipts[f"p{number}"] = receipt = reloaded.finish().receipt
        reloaded.save(given)
        assert reloaded.finish().receipt == reloaded.resume().receipt == receipt
    withdrawn = reloaded.withdraw().receipt
    assert withdrawn.total_cents == receipt.total_cents
    assert take(lab, "quitter")[0].withdraw().receipt is None

    people = {row.recruiter_id: row for row in lab.rows(participants)}
    owed = {row.identity: row.base_cents + row.bonus_cents for row in lab.rows(debts)}
    assert owed == {people[name].identity: own.total_cents for name, own in receipts.items()}
    rows, exported = lab.export("urns")
    assert len(exported) == 7
    for name, person in zip(receipts, exported, strict=False):
        own = [row for row in rows if row["participant"] == person["participant"]]
        in_rows = sum(int(row["bonus_cents"]) for row in own)
        assert int(person["bonus_cents"]) == receipts[name].bonus_cents
        assert in_rows + int(person["pages_cents"]) == receipts[name].bonus_cents
        assert [row["judgment_cents"] in ("0", "200") for row in own].count(True) == 1
        is_right = person["pages_correct"] == "TRUE"
        assert person["numeracy_score"] == ("2" if is_right else "0")
        rain = {row["item"]: int(row["chance_cents"]) for row in own if row["block"] == "rain"}
        assert rain["Oslo"] in ((22, 23) if is_right else (2, 3))
        assert float(person["chance_score"]) == pytest.approx(1.42 if is_right else 1.095)


def test_finishes_that_race_draw_once(lab):
    tab, _ = take(add_urns(lab), "ann")
    with ThreadPoolExecutor(4) as pool:
        bonuses = {run.receipt.bonus_cents for run in pool.map(lambda _: tab.finish(), range(8))}
    assert bonuses == {sum(row.bonus_cents for row in lab.rows(trials))}
    assert sum("key_cents" in row.answers.get("judgment", {}) for row in lab.rows(trials)) == 1


def test_no_page_or_reply_holds_a_key_or_depends_on_one(sqlite_lab):
    lab, seen = add_urns(sqlite_lab), []
    lab.http.event_hooks["response"] = [lambda reply: seen.append(reply.read().decode())]
    running = []
    for name, values in (("ann", RIGHT), ("bob", WRONG)):
        tab = lab.open("urns", id=name)
        saves = [tab.save([response]) for response in responses(tab.consent(), values)]
        running.append([*saves, tab.resume().bonus_cents])
        tab.finish()
    assert running[0] == running[1]
    for kind in ("preview", "bot"):
        tab = lab.open("urns", **{"as": kind})
        tab.consent()
    assert len(ANY_KEY.findall(KEYED_STUDY)) == 8
    assert ANY_KEY.findall(" ".join(seen)) == []
    for block in parse_study(tab.boot.study_file).blocks:
        assert {field for item in block.items for field in item} <= {"name"}
        assert not block.keyed


def test_a_key_that_is_also_exported_stays_out_of_the_bots_file(sqlite_lab):
    text = KEYED_STUDY.replace("paid_trials = 1", 'columns = { posterior = "{truth}" }')
    sent = add_urns(sqlite_lab, text).open("urns", **{"as": "bot"}).boot.study_file
    assert ANY_KEY.findall(sent) == []


def test_bots_know_keys_only_in_the_workspace_that_has_them(sqlite_lab):
    lab = add_urns(
        sqlite_lab, KEYED_STUDY.replace("[factors", "simulation.knows_key = 1\n[factors")
    )
    with serving(lab.workspace) as server:
        run_bots(f"{server.url}/s/urns", 3, workspace=lab.workspace)
        run_bots(f"{server.url}/s/urns", 3)
    scores = [row.answers["pages"]["correct"] for row in lab.rows(trials) if row.block == "about"]
    assert scores == [True] * 3 + [False] * 3


def test_the_receipt_accounts_for_every_cent_and_names_the_drawn_round(sqlite_lab):
    receipt = take(add_urns(sqlite_lab), "ann")[0].finish().receipt
    [drawn] = [r for r in sqlite_lab.rows(trials) if "key_cents" in r.answers.get("judgment", {})]
    assert receipt.notes[0].startswith(f"Round {drawn.trial} was drawn at random")
    amounts = re.findall(r"\$(\d+)\.(\d\d)", " ".join(receipt.notes))
    assert sum(int(whole + part) for whole, part in amounts) == receipt.bonus_cents
    assert len(amounts) == 3
    assert "Chance played a part" in receipt.notes[-1]


def test_feedback_needs_an_answer_in_a_practice_block_that_has_been_reached(sqlite_lab):
    later = """
    [[blocks]]
    name = "again"
    practice = true
    questions = [{ name = "guess", type = "slider", text = "Well?", key = 80, rule = "quadratic" }]
    """
    tab = add_urns(sqlite_lab, KEYED_STUDY + later).open("urns")
    run = tab.consent()

    def ask(block, trial=1, name="guess", **answer):
        body = {"token": tab.token, "block": block, "trial": trial, "answers": {name: answer}}
        reply = sqlite_lab.http.post("/api/feedback", json=body).json()
        return reply.get("lines", reply.get("error"))

    given = {"value": 50, "rt_ms": 900.0}
    assert ask("warm-up") == []
    assert ask("warm-up", **given) == ["The right answer is 7,351."]
    assert ask("warm-up", 2, value=7352, rt_ms=900.0) == ["That is right."]
    assert ask("warm-up", 3, **given) == ask("warm-up", value=-1, rt_ms=1.0) == "malformed"
    assert ask("about", name="pages", **given) == "malformed"
    assert ask("again", **given) == "wrong_stage"
    tab.save(responses(run))
    assert ask("again", **given) == ["Your answer scored 91 out of 100. The best answer was 80."]


def test_a_currency_without_cents_is_paid_in_whole_units(sqlite_lab):
    text = KEYED_STUDY.replace("base_cents = 100", 'base_cents = 100, currency = "JPY"')
    text = re.sub(r"cents = (\d+)\n", r"cents = \g<1>00\n", text)
    take(add_urns(sqlite_lab, text), "ann")[0].finish()
    paid = {row.item: row.bonus_cents for row in sqlite_lab.rows(trials) if row.block == "rain"}
    assert paid["Oslo"] in (2200, 2300)
    assert paid["Cairo"] in (1200, 1300)
