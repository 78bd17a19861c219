"""The factors and blocks that a study file in the short form stands for."""

import re
from collections.abc import Iterator, Sequence

from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.responses.digits import Digits
from hunchlab.experiments.responses.message import Message
from hunchlab.experiments.responses.number import Number
from hunchlab.experiments.responses.probe import Probe
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.responses.slider import Slider
from hunchlab.experiments.responses.text import FreeText
from hunchlab.experiments.schema.blocks import MAX_TRIALS, Block, Factor
from hunchlab.experiments.schema.short_form import ShortForm
from hunchlab.experiments.section import (
    Problem,
    require_distinct,
    suggest,
)
from hunchlab.experiments.timeline import Timeline
from hunchlab.experiments.wording import fill

_OWN_KEYS = {
    r"^factors\.condition\.levels\.[\w-]+\.trial\.": "trial.",
    r"^factors\.condition\.levels\.": "conditions.",
    r"^blocks$": "items",
}


def expand(form: ShortForm, baseline: str | None, lexicon: Lexicon) -> Timeline:
    """Cue sets are a between factor, conditions another factor, and the question a slider."""
    for key in ("conditions", "items"):
        if not getattr(form, key):
            raise Problem(key, "is missing. Add it, or describe the study with [[blocks]].")
    require_distinct("items", (item["name"] for item in form.items))
    _require_named_fields(form)
    questions = [lexicon.with_defaults(question) for question in trial_questions(form)]
    # These are made from settings that are already valid.
    main = Block.model_construct(
        name="main",
        items=form.items,
        factors=["condition"] if form.design.assignment == "within" else [],
        trials=_n_trials(form),
        item_label="{name}-{cue_set.name}" if form.cue_sets else "{name}",
        columns={"unpacking": "{examples.field}"} if form.cue_sets else {},
        questions=questions,
    )
    blocks = [
        *_practice(form, baseline, questions),
        main,
        *questionnaire_blocks(form.questionnaire, lexicon),
    ]
    try:
        return Timeline(dict(_factors(form)), blocks)
    except Problem as problem:
        for general, own in _OWN_KEYS.items():
            problem.key = re.sub(general, own, problem.key)
        raise


def questionnaire(lexicon: Lexicon) -> dict[str, Question]:
    age, gender, comments = (
        lexicon.word(f"questionnaire_{name}") for name in ("age", "gender", "comments")
    )
    return {
        "age": Number(name="age", type="number", text=age, min=1, max=120),
        "gender": FreeText(name="gender", type="text", text=gender, max_length=100),
        "comments": FreeText(name="comments", type="text", text=comments, max_length=5000),
    }


def questionnaire_blocks(names: Sequence[str], lexicon: Lexicon) -> list[Block]:
    known, together = questionnaire(lexicon), {"optional": True, "same_screen": True}
    questions = [known[name].model_copy(update=together) for name in dict.fromkeys(names)]
    title = lexicon.word("questionnaire_title")
    return [Block(name="questionnaire", title=title, questions=questions)] if names else []


def trial_questions(form: ShortForm) -> Iterator[Question]:
    pay, load = form.pay, form.digit_load
    if pay.speed_cents and form.trial.deadline_ms is None:
        raise Problem("pay.speed_cents", "needs a deadline. Set trial.deadline_ms, or remove it.")
    if pay.probe_cents and load is None:
        raise Problem("pay.probe_cents", "needs a probe. Add [digit_load], or remove it.")
    cue = "{trial.cue}" if form.trial.cue else ""
    yield Message(name="cue", type="message", text=cue, intro=form.trial.cue_intro)
    if load:
        yield Digits(name="digits", type="digits", length=load.length, digit_ms=load.digit_ms)
    yield Slider(
        name="judgment",
        type="slider",
        text="{question}",
        deadline_ms=form.trial.deadline_ms,
        in_time_cents=pay.in_time_cents,
        speed_cents=pay.speed_cents,
        **dict(form.scale),
    )
    if load:
        rate = load.probe_match_rate
        yield Probe(name="probe", type="probe", match_rate=rate, cents=pay.probe_cents)


def _factors(form: ShortForm) -> Iterator[tuple[str, Factor]]:
    unpacked = {each.examples for each in form.conditions.values() if each.examples}
    cue_sets = {
        name: {alias: f"{{{field}}}" for alias, field in aliases.items()}
        | {f"{alias}.field": aliases.get(alias, "") for alias in unpacked}
        | {"cue_set.name": name}
        for name, aliases in form.cue_sets.items()
    }
    if cue_sets:
        yield "cue_set", Factor.model_construct(assignment="between", levels=cue_sets)
    conditions = {
        name: {
            "trial.cue": form.trial.cue or "",
            "question": each.question,
            "examples": f"{{{each.examples}}}" if each.examples else "",
            "examples.field": f"{{{each.examples}.field}}" if each.examples and cue_sets else "",
        }
        for name, each in form.conditions.items()
    }
    yield "condition", Factor.model_construct(assignment=form.design.assignment, levels=conditions)


def _practice(form: ShortForm, baseline: str | None, questions: list[Question]) -> Iterator[Block]:
    if form.practice is None:
        return
    name = form.practice.condition or baseline or next(iter(form.conditions))
    if name not in form.conditions:
        key = "practice.condition" if form.practice.condition else "analysis.baseline"
        raise Problem(key, f"names no condition: {name!r}. {suggest(name, form.conditions)}")
    item, source = form.practice.item, f"item {form.practice.item['name']!r}"
    key = f"conditions.{name}.question"
    texts = {
        "cue": fill(form.trial.cue or "", item, key="trial.cue", source=source),
        "judgment": fill(form.conditions[name].question, item, key=key, source=source),
    }
    worded = [q.model_copy(update={"text": f"{{{q.name}.text}}"}) for q in questions]
    fields = {"name": item["name"]} | {f"{q.name}.text": texts.get(q.name, "") for q in questions}
    yield Block.model_construct(name="practice", practice=True, items=[fields], questions=worded)


def _require_named_fields(form: ShortForm) -> None:
    for name, aliases in form.cue_sets.items() or [("", {})]:
        uses = {f"cue_sets.{name}.{alias}": field for alias, field in aliases.items()}
        for condition, each in form.conditions.items():
            if each.examples and each.examples not in aliases:
                uses[f"conditions.{condition}.examples"] = each.examples
        for key, field in uses.items():
            if item := next((item for item in form.items if field not in item), None):
                found = f"is {field!r}, which item {item['name']!r} lacks."
                raise Problem(key, f"{found} {suggest(field, item)}")


def _n_trials(form: ShortForm) -> int:
    n_conditions = len(form.conditions) if form.design.assignment == "within" else 1
    if len(form.items) < n_conditions:
        raise Problem(
            "items",
            f"has fewer than the {n_conditions} conditions, and nobody sees an item "
            'twice. Add items, or set assignment = "between" under [design].',
        )
    n_trials = n_conditions * (form.design.trials_per_condition or len(form.items) // n_conditions)
    if n_trials > (most := min(len(form.items), MAX_TRIALS)):
        raise Problem(
            "design.trials_per_condition",
            f"makes {n_trials} trials, and the most is {most}: nobody sees an item twice, "
            f'or more than {MAX_TRIALS}. Lower it, add items, or set assignment = "between".',
        )
    return n_trials
