"""Whole studies in German and Hebrew on a phone, and studies that need a kind of device."""

import re

import pytest

from harness.browser import DESKTOP, PHONE, Participant
from hunchlab.experiments.languages.catalogs import catalog
from hunchlab.experiments.loading import dump_study, parse_study
from hunchlab.webapp.modules import page_modules, words_in
from hunchlab.webapp.store.controls import set_controls
from hunchlab.webapp.store.migrate import open_store

TABLET = PHONE | {"viewport": {"width": 1024, "height": 768}}
STUDY = """
name = "NAME"
title = "TITLE"
duration_minutes = 2
pay = { currency = "EUR", base_cents = 100000 }
text = { consent = "INVITE {duration}, {base_pay}.", instructions = "INVITE {digits}, {deadline}." }
comprehension.questions = [{ question = "ASK", options = ["RED", "BLUE"], answer = "RED" }]

[[blocks]]
name = "main"
items = [{ name = "one" }]
questions = [
    { name = "digits", type = "digits", digit_ms = 100 },
    { name = "judgment", type = "slider", text = "ASK", deadline_ms = 9000, in_time_cents = 5 },
    { name = "probe", type = "probe" },
]

[[blocks]]
name = "about"
questions = [
    { name = "mood", type = "choice", text = "ASK", options = [-1, 0, 1], layout = "row" },
    { name = "size", type = "number", text = "ASK", min = -5, decimals = 1, same_screen = true },
    { name = "order", type = "rank", text = "ASK", options = TWO },
    { name = "bet", type = "allocate", text = "ASK", options = TWO, total = 8, same_screen = true },
]
""".replace("TWO", '[{ name = "red", text = "RED" }, { name = "blue", text = "BLUE" }]')
TEXTS = {
    "de": ("Farben", "Willkommen zur Studie:", "Wie wahrscheinlich ist es?", "Rot", "Blau"),
    "he": ("צבעים", "ברוכים הבאים למחקר:", "עד כמה זה סביר?", "אדום", "כחול"),
}
EVERYTHING_SAID = """() => [...document.querySelectorAll("[aria-valuetext], [aria-label]")]
  .map((each) => each.ariaValueText ?? each.ariaLabel).join(" ") + document.body.innerText"""
KEY_OF_LABEL = {word: key for key, word in catalog("en").items() if isinstance(word, str)}


class Speaker(Participant):
    """Finds each button under its name in the study's language."""

    def press(self, label):
        super().press(self.study.lexicon.word(KEY_OF_LABEL[label]))

    def look(self, screen):
        """What a screen says, once it is found to be accessible and to have no English."""
        self.wait_for(screen)
        said = self.page.evaluate(EVERYTHING_SAID)
        assert self.accessibility_faults() == []
        assert not re.findall(r"\b(?:the|you|your|of|to|and|undefined|NaN)\b|[{}]", said, re.I)
        return re.sub("[\u200f\u2068\u2069]", "", said).replace("\xa0", " ")


def serve(lab, name, language="de", **changes):
    text = STUDY.replace("NAME", name)
    for mark, words in zip(("TITLE", "INVITE", "ASK", "RED", "BLUE"), TEXTS[language], strict=True):
        text = text.replace(mark, words)
    study = parse_study(text).revised(language=language, **changes)
    path = lab.server.workspace.studies_folder / f"{name}.toml"
    path.write_text(dump_study(study), encoding="utf-8")
    return study


@pytest.mark.parametrize(
    ("language", "direction", "consent", "total", "size"),
    [
        ("de", "ltr", "2 Minuten, 1.000,00 €.", "1.000,05 €", "-2,5"),
        ("he", "rtl", "שתי דקות, 1,000.00 €.", "1,000.05 €", "-2.5"),
    ],
)
def test_a_whole_study_on_a_phone(lab, browser, language, direction, consent, total, size):
    study = serve(lab, f"in-{language}", language)
    link = lab.link(study.name, f"reads-{language}")
    with Speaker.open(browser, link, hands="touch", device=PHONE) as person:
        person.study, person.recruiter_id, page = study, f"reads-{language}", person.page
        assert consent in person.look("consent")
        assert [page.get_attribute("html", name) for name in ("lang", "dir")] == [
            language,
            direction,
        ]
        person.consent()
        person.press("Continue")
        person.take_check(study, right=False)
        assert study.lexicon.word("attempts_left", count=1) in person.look("check")
        person.take_check(study)
        person.look("ready")
        person.press("Start")
        person.look("question")
        low, high = (page.locator(".ends bdi").nth(end) for end in (0, 1))
        assert low.inner_text() == study.lexicon.word("default_low_label")
        assert low.bounding_box()["x"] < high.bounding_box()["x"]
        person.answer(20)
        person.look("probe")
        person.answer_probe(True)
        person.wait_for("survey")
        page.locator(".points .option").first.tap()
        page.fill("[name=size]", "-9")
        person.press("Continue")
        assert "-5" in person.look("survey")
        page.fill("[name=size]", size)
        person.leave_screen()
        person.press("Continue")
        person.wait_for("survey")
        for place in (1, 0):
            page.locator(".rank-options input").nth(place).press("Space")
        page.locator(".allocate-options input").first.fill("8")
        person.look("survey")
        person.leave_screen()
        person.press("Continue")
        person.look("survey")
        person.press("Finish")
        assert total in person.look("debrief")
        [trial], [row] = lab.rows(person), lab.rows(person, "participants.csv")
        answers = (
            trial["judgment"],
            row["mood_rating"],
            row["size"],
            row["order_blue"],
            row["bet_red"],
        )
        assert answers == ("20", "1", "-2.5", "1", "8")
        person.press("Withdraw from the study")
        person.look("debrief")
        person.press("Withdraw")
        person.look("withdrawn")


def test_a_page_gets_only_its_own_words_and_refusals_are_in_its_language(lab, enter):
    study = serve(lab, "amended", words={"agree": "<b>Ja</b>", "paused_title": "Pause"})
    person = enter("amended")
    person.wait_for("consent")
    sent = person.page.evaluate("JSON.parse(boot.textContent).study")
    assert set(sent["words"]) == set(words_in(page_modules(sent["types"], has_media=False)))
    assert {"rank_how", "pictures_title", "paused_title"} & set(sent["words"]) == {"rank_how"}
    with open_store(lab.server.workspace) as store, store.writing() as db:
        set_controls(db, study.name, paused=True)
    person.press("<b>Ja</b>")
    person.wait_for("stopped")
    assert "Pause\n" in person.text()
    assert "keine neuen Teilnehmenden" in person.text()


@pytest.mark.parametrize(
    ("device", "screen"), [(DESKTOP, "consent"), (TABLET, "consent"), (PHONE, "stopped")]
)
def test_the_wrong_device_is_told_so_before_consent(lab, enter, device, screen):
    serve(lab, "large", devices=["desktop", "tablet"])
    person = enter("large", device=device)
    assert person.wait_for("consent", "stopped") == screen
    assert ("auf einem Computer oder einem Tablet." in person.text()) == (screen == "stopped")


def test_a_run_cannot_move_to_the_wrong_device_and_can_come_back(lab, enter):
    serve(lab, "desk", devices=["desktop"])
    first = enter("desk")
    first.wait_for("consent")
    first.press("Ich stimme zu")
    first.wait_for("instructions")
    enter("desk", first.recruiter_id, device=PHONE).wait_for("stopped")
    first.page.reload()
    first.wait_for("instructions")
