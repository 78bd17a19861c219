"""Designs that the short form cannot write, and runs that outlast their study or their page."""

import json

import pytest

from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.study import Study
from tests.support.webdriver import wait_until

SLIDER = {"name": "judgment", "type": "slider", "text": "Will it {name}?"}
COUNT = {"name": "count", "type": "number", "text": "How often?", "min": -9, "max": 99}
WHY = {"name": "why", "type": "text", "text": "Why?"}
BESIDE = {"same_screen": True}


def rounds(*questions, name="main", items=("rain", "snow"), **settings):
    items = [{"name": item} for item in items]
    return {"name": name, "items": items, "questions": [*questions], **settings}


@pytest.fixture
def publish(lab):
    def publish_blocks(name, *blocks):
        text = {"consent": "Join us.", "instructions": "Judge."}
        levels = {"mood": {"assignment": "between", "levels": {"calm": {}}}}
        study = Study(
            name=name, title="Blocks", text=text, questionnaire=[], factors=levels, blocks=[*blocks]
        )
        path = lab.server.workspace.studies_folder / f"{name}.toml"
        path.write_text(dump_study(study), encoding="utf-8")
        return name

    return publish_blocks


def go(person, *steps):
    for screen, label in steps:
        person.wait_for(screen)
        person.press(label)


def agree(person):
    go(person, ("consent", "I agree"), ("instructions", "Continue"))


def test_questions_on_one_screen_share_submit_the_deadline_and_a_reload(lab, publish, enter):
    together = [SLIDER | {"deadline_ms": 9000}, COUNT | BESIDE, WHY | BESIDE | {"optional": True}]
    person = enter(publish("together", rounds(*together)))
    agree(person)
    go(person, ("ready", "Start"), ("survey", "Submit"))
    hints = ["Choose a point on the line first.", "Please answer this question.", ""]
    assert person.view.locator(".hint").all_inner_texts() == hints
    assert person.accessibility_faults() == []
    person.page.keyboard.type("42")
    person.view.locator("[name=count]").press_sequentially("-7")
    person.clock("runUntil", 4000)
    person.page.reload()
    person.wait_for("survey")
    assert (person.text(".readout"), person.text(".countdown")) == ("42", "5 s left")
    person.press("Submit")
    person.wait_for("too-late")
    person.wait_for("debrief")
    first, missed = lab.rows(person)
    assert (first["judgment"], first["count"], first["why"]) == ("42", "-7", "")
    assert 4000 <= float(first["rt_ms"]) == float(first["count_rt_ms"]) < 4200
    assert (missed["timed_out"], missed["count"]) == ("TRUE", "")


def test_blocks_run_in_order_and_only_those_with_items_are_rounds(lab, publish, enter):
    about = {"name": "about", "title": "About you", "questions": [COUNT, WHY]}
    practice = rounds(SLIDER, name="practice", items=["hail"], practice=True)
    person = enter(publish("ordered", about, practice, rounds(SLIDER)))
    agree(person)
    person.wait_for("survey")
    assert person.text("h1") == "About you"
    person.view.fill("[name=count]", "3")
    person.leave_screen()
    person.press("Continue")
    person.wait_for("survey")
    person.clock("setHidden", True)

    # Another browser is asked the whole block, where it would skip a round that was begun.
    person = enter("ordered", person.recruiter_id)
    go(person, ("instructions", "Continue"))
    for name, typed in {"count": "4", "why": "Habit"}.items():
        person.wait_for("survey")
        person.leave_screen()
        person.view.fill(f"[name={name}]", typed)
        person.press("Continue")
    go(person, ("practice", "Start the practice"))
    person.wait_for("question")
    person.answer(15)
    person.wait_for("ready")
    assert "In the practice you answered 15." in person.text()
    person.press("Start")
    for number in (1, 2):
        person.wait_for("question")
        person.leave_screen()
        assert person.text("#place") == f"Round {number} of 2"
        person.answer(20 * number)
    person.wait_for("debrief")
    assert lab.column(person, "judgment") == ["20", "40"]
    [record] = lab.rows(person, "participants.csv")
    assert (record["count"], record["why"]) == ("4", "Habit")


def test_a_run_keeps_the_types_of_the_version_that_it_began(lab, publish, enter):
    person = enter(publish("edited", rounds(SLIDER, items=["rain"])))
    agree(person)
    go(person, ("ready", "Start"))
    publish("edited", rounds(COUNT | {"name": "judgment"}))
    wait_until(lambda: "slider" not in person.page.request.get(person.page.url).text(), "the edit")
    person.page.reload()
    person.wait_for("question")
    assert person.view.locator(".track").bounding_box()["height"] == 10
    person.answer(73)
    person.wait_for("debrief")
    assert lab.column(person, "judgment") == ["73"]


def test_a_journal_of_the_first_release_is_sent_and_its_trial_goes_on(lab, start):
    person = start("loaded")
    shown = {"cue_ms": 800.5, "digit_ms": [1000, 1000, 1000], "frame_ms": 16.7, "input": "touch"}
    missed = {"timed_out": True, "slider_at_timeout": 9, "probe_answer": True, "probe_rt_ms": 70}
    answered = {"trial": 2, "judgment": 22, "rt_ms": 900, "hidden": True, "reloaded": False}
    old = {
        "revision": 1000,
        "outbox": [{"trial": 1} | shown | missed, shown | answered],
        "progress": {"response": shown | answered, "begun": True, "askedAt": 1, "answered": True},
    }
    person.page.add_init_script(f"""
      const key = Object.keys(localStorage).find((key) => /^hunchlab:\\w+$/.test(key));
      const old = {json.dumps(old)};
      localStorage[key] = JSON.stringify({{ ...JSON.parse(localStorage[key]), ...old }});
    """)
    person.page.reload()
    person.answer_probe(False)
    person.trial(person.study, 33)
    person.finish(person.study)
    assert lab.column(person, "judgment") == ["", "22", "33"]
    assert lab.column(person, "slider_at_timeout") == ["9", "", ""]
    assert lab.column(person, "probe_answer")[:2] == ["TRUE", "FALSE"]
    assert lab.column(person, "cue_ms")[:2] == ["800.5"] * 2
    assert lab.column(person, "flags") == ["", "hidden reloaded", ""]
