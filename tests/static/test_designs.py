"""The field's designs, each taken in a real page: the export is what was shown and answered."""

import re
from itertools import count

import pytest

from harness.browser import DESKTOP, PATIENCE_MS, PHONE
from hunchlab.experiments.loading import dump_study
from hunchlab.experiments.markup import plain_text
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Trial
from hunchlab.experiments.wording import substitute

TEMPLATES = "weather conjunction urns everyday reference-game balance-beam factorial"
TRANSLATIONS = {
    "de": ("{subject}: **{statistic}**.", "Wie gut wirkt das?", "Sehr schlecht", "Sehr gut"),
    "he": ("**{statistic}**", "עד כמה זה נראה טוב?", "גרוע מאוד", "מצוין"),
}
DEVICES = {"desktop": {"device": DESKTOP}, "phone": {"device": PHONE, "hands": "touch"}}
# A picture reads as its alternative text.
WORDS = """(element) => {
  const copy = element.cloneNode(true);
  for (const picture of copy.querySelectorAll("img")) picture.replaceWith(picture.alt);
  for (const part of copy.querySelectorAll(".place, .quiet")) part.remove();
  return copy.textContent;
}"""
NEXT_SCREEN = """async (patienceMs) => {
  const screen = () => document.querySelector("[data-screen]:not(.over):not(:has(.busy))");
  const isSeen = () => screen() && !document.querySelector(".veil");
  let patient = true;
  setTimeout(() => { patient = false; }, patienceMs);
  while (!isSeen()) {
    if (!patient) throw new Error("No next screen came.");
    if (!(await clock.tick())) await new Promise((wake) => setTimeout(wake, 4));
  }
  await clock.present();
  return screen()?.dataset.screen;
}"""


def two_queries():
    """Dasgupta, Schulz, Goodman and Gershman (2018): two queries in turn about one scene."""
    ask = "How likely is it that the picture also holds {} starting with {}?"
    questions = [
        {"name": "first", "type": "slider", "text": ask.format("{object}", "{letter}")},
        {
            "name": "judgment",
            "type": "slider",
            "text": ask.format("an object", "{letter} or {other}"),
        },
    ]
    items = [
        {"name": "table", "letter": "C", "other": "B", "example": "a chair"},
        {"name": "sink", "letter": "T", "other": "S", "example": "a towel"},
    ]
    levels = {"packed": {"object": "an object"}, "unpacked": {"object": "{example} or any object"}}
    block = {"items": items, "factors": ["condition"], "stimulus": "Your friend sees a {name}."}
    return Study(
        name="two-queries",
        title="Two queries",
        text={"consent": "Agree?", "instructions": "Judge."},
        factors={"condition": {"assignment": "within", "levels": levels}},
        blocks=[block | {"name": "scenes", "questions": questions}],
    )


@pytest.fixture(scope="module", autouse=True)
def _studies(lab, cli):
    workspace = lab.server.workspace
    for template in TEMPLATES.split():
        cli("new", f"my-{template}", "--from", template, "--workspace", workspace.folder)
    studies, factorial = [two_queries()], lab.study("my-factorial")
    for language, (stimulus, text, low, high) in TRANSLATIONS.items():
        blocks = factorial.model_dump()["blocks"]
        blocks[0]["stimulus"] = stimulus
        blocks[0]["questions"][0] |= {"text": text, "low_label": low, "high_label": high}
        studies.append(factorial.revised(name=f"in-{language}", language=language, blocks=blocks))
    for study in studies:
        path = workspace.studies_folder / f"{study.name}.toml"
        path.write_text(dump_study(study), encoding="utf-8")


def letters(text):
    return re.sub(r"\W", "", text)


def click(person, target):
    person._point_at(target, [0.5, 0.15, 0.85])


def give(person, field, turn):
    """Answer one question, and return the answer in the words on the screen."""
    options = field.locator(".option").all()
    texts = [letters(option.evaluate(WORDS)) for option in options]
    if field.locator(".slider").count():
        person.slide_to(5 + 17 * turn % 90)
        return field.locator(".readout").inner_text()
    if field.locator(".allocate-options").count():
        amounts = [100 - turn, turn, *[0] * (len(options) - 2)]
        for option, amount in zip(options, amounts, strict=True):
            option.locator("input").fill(str(amount or ""))
        return dict(zip(texts, map(str, amounts), strict=True))
    if field.locator(".rank-options").count():
        for option in reversed(options):
            click(person, option)
        return {text: str(rank) for rank, text in enumerate(reversed(texts), start=1)}
    if options:
        click(person, options[turn % len(options)])
        return texts[turn % len(options)]
    field.locator(".typed").fill(typed := str(1 + turn % 99))
    return typed


def take(person, on_screen=lambda name: None):
    """The stimulus, text and answer of each question, in order."""
    given, turns = [], count(1)
    while (name := person.view.evaluate(NEXT_SCREEN, PATIENCE_MS)) != "debrief":
        assert name != "stopped", person.text()
        if name not in (None, "loading", "saving", "pictures"):
            on_screen(name)
            above = [
                letters(each.evaluate(WORDS)) for each in person.view.locator("#stimulus").all()
            ]
            for field in person.view.locator(".question, .field").all():
                text = letters(field.locator("#question, label[id]").evaluate(WORDS))
                given.append(("".join(above), text, give(person, field, next(turns))))
            person.leave_screen()
            click(person, person.view.locator("main .primary"))
    on_screen(name)
    return given


def exported(row, cell):
    """The same, from a row of the export and the study file."""

    def shown(text):
        return letters(substitute(plain_text(text), cell.fields))

    for question in cell.block.questions:
        options = {shown(each.text): each for each in getattr(question, "options", ())}
        if question.type in ("rank", "allocate"):
            value = {text: row[question.name + each.suffix] for text, each in options.items()}
        elif options:
            [value] = [text for text, each in options.items() if each.name == row[question.name]]
        else:
            value = row[question.name].removesuffix(".0")
        yield shown(cell.block.stimulus or ""), shown(question.text), value


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *((f"my-{name}", device) for name in TEMPLATES.split() for device in DEVICES),
        *((name, device) for name in ("two-queries", "in-de", "in-he") for device in DEVICES),
    ],
)
def test_the_export_is_what_was_shown_and_answered(lab, enter, name, device):
    person, faults = enter(name, **DEVICES[device]), {}
    timeline = person.study.timeline

    def check_once(screen):
        if device == "phone" and screen in {"question", "survey"} - faults.keys():
            faults[screen] = person.accessibility_faults()

    given = take(person, check_once)
    assert not any(faults.values())

    expected = []
    for row in lab.rows(person):
        levels = {factor: row[factor] for factor in timeline.factors if row[factor]}
        cell = timeline.cell(Trial(row["block"], row["item"], 1, levels, {}))
        expected += exported(row, cell)
    [record] = lab.rows(person, "participants.csv")
    assert record["status"] == "finished"
    for block in timeline.blocks.values():
        if block.is_asked_once:
            expected += exported(record, next(timeline.cells_of(block)))
    n_practice = sum(len(block.items) for block in timeline.blocks.values() if block.practice)
    assert given[n_practice:] == expected
