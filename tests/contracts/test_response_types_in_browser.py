"""Every response type in a real page, by keyboard alone and with a reload, to the export."""

# Fixtures are imported, and then named as arguments.
# ruff: noqa: F401, F811

import pytest

from harness.browser import Participant, launch_chromium
from hunchlab.experiments.scoring import Answer, score
from hunchlab.experiments.spelling import spell
from hunchlab.webapp.store.schema import trials
from tests.contracts.test_response_types import lab, question, serving_in_process, study


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def url(lab):
    with serving_in_process(lab.app) as address:
        yield f"{address}/s/contract?id=someone"


def take_screen(person, asked, *, reload):
    """Answer by the type's example keys. A reload before Submit must change nothing on view."""
    screens = (asked.name, "question", "survey")
    look = person.wait_for(*screens)
    if reload:
        assert person.accessibility_faults() == []
    if look == "survey":
        person.page.keyboard.press("Tab")
    if look == asked.name:
        person.leave_screen()
    for key in asked.example_keys if asked.is_answered else ():
        person.page.keyboard.press(key)
    if look != asked.name:
        if reload:
            before = person.view.locator("main").aria_snapshot()
            person.page.reload()
            person.wait_for(look)
            assert person.view.locator("main").aria_snapshot() == before
        person.leave_screen()
    if (button := person.view.locator("main .primary")).count():
        person.press(button.inner_text())


def test_it_is_answered_by_keyboard_kept_over_a_reload_and_exported(study, lab, browser, url):
    sent = {}

    def note(request):
        if request.url.endswith("/api/save") and request.post_data:
            sent.update({r["trial"]: r["answers"] for r in request.post_data_json["responses"]})

    with Participant.open(browser, url, hands="keyboard") as person:
        person.page.on("request", note)
        person.consent()
        person.press("Continue")
        person.wait_for("ready")
        person.press("Start")
        main, end = study.timeline.blocks.values()
        for number, block in enumerate([main] * 4 + [end], start=1):
            for asked in block.questions:
                take_screen(person, asked, reload=number in (2, 5))
        person.wait_for("debrief")

    rows, [record] = lab.export("contract")
    shown = [trial.shown for trial in lab.rows(trials)]
    for number, row in enumerate([*rows, record], start=1):
        asked = end.questions[-1] if row is record else main.questions[-2]
        drawn = shown[number - 1]
        stored = score(asked, Answer(**sent[number][asked.name]), drawn)
        assert stored["shown_ms"] >= 0
        assert not asked.is_answered or {"value", "rt_ms"} <= stored.keys()
        for column in asked.columns():
            value = column.read(stored, drawn.get(asked.name))
            assert row[column.name] == ("" if value is None else str(spell(value)))
