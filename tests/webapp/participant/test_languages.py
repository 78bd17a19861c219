"""The server's notices in a study's language, and pay in a currency without decimals."""

import pytest

from harness.participants import answer, begin
from hunchlab.webapp.payments import ledger


def test_a_faulty_link_is_explained_in_the_studys_language(sqlite_lab):
    sqlite_lab.revise("exp1", language="he")
    page = sqlite_lab.http.get("/s/exp1?id=", headers={"Accept-Language": "de"})
    assert (page.status_code, 'lang="he" dir="rtl"' in page.text) == (400, True)
    assert "חסר בקישור" in page.text


@pytest.mark.parametrize(
    ("preferred", "text"), [("it, de-AT;q=0.8", "keine Studie"), ("it", "no study here")]
)
def test_without_a_study_the_browser_chooses_the_language(sqlite_lab, preferred, text):
    assert text in sqlite_lab.http.get("/s/none", headers={"Accept-Language": preferred}).text


@pytest.mark.parametrize(
    ("study", "title"), [("exp1", "Esta página ha caducado"), ("../x", "This page has expired")]
)
def test_the_api_refuses_in_the_language_of_the_study_that_asks(sqlite_lab, study, title):
    sqlite_lab.revise("exp1", language="es")
    reply = sqlite_lab.http.post(
        "/api/finish", json={"token": "x"}, headers={"Hunchlab-Study": study}
    )
    assert (reply.status_code, reply.json()["title"]) == (401, title)


def test_a_bonus_in_yen_is_whole_on_screen_in_the_export_and_in_the_ledger(sqlite_lab):
    pay = {"currency": "JPY", "base_cents": 50_000, "speed_cents": 1000, "in_time_cents": 100}
    sqlite_lab.revise("exp3", language="ja", pay=pay)
    tab = sqlite_lab.open("exp3", id="aiko")
    saved = tab.save([answer(trial, rt_ms=1234.0) for trial in begin(tab).trials])
    receipt = tab.finish().receipt
    trials, [person] = sqlite_lab.export("exp3")
    with sqlite_lab.store.reading() as db:
        [debt] = ledger.read_debts(db, "exp3")
    earned = sum(int(trial["bonus_cents"]) for trial in trials)
    assert earned % 100
    bonuses = {saved.bonus_cents, receipt.bonus_cents, int(person["bonus_cents"]), debt.bonus_cents}
    assert (bonuses, debt.base_cents) == ({earned // 100 * 100 + 100}, 50_000)
