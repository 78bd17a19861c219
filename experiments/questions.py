"""The questions of a study: each item worded for each condition."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hunchlab.experiments.section import Problem, suggest
from hunchlab.experiments.wording import fill

if TYPE_CHECKING:
    from hunchlab.experiments.study import Item, Study


@dataclass(frozen=True)
class Question:
    """One cell of the design. Text that does not apply to the study is empty."""

    item: str
    condition: str
    cue_set: str
    unpacking: str
    cue_text: str
    text: str
    # For the scene model, as the study file spells them: "a pillow", "A", ("an apple", ...).
    cue: str
    letter: str
    examples: tuple[str, ...]


def word_question(study: "Study", item: "Item", condition: str, cue_set: str = "") -> Question:
    """The question that `item` gives in `condition`, with the fields that `cue_set` swaps in."""
    source = f"item {item['name']!r}"
    aliases = study.cue_sets.get(cue_set, {})
    fields = dict(item)
    for alias, field in aliases.items():
        fields[alias] = _field(item, field, key=f"cue_sets.{cue_set}.{alias}")
    wording = study.conditions[condition]
    key = f"conditions.{condition}"
    examples = _field(fields, wording.examples, key=f"{key}.examples") if wording.examples else ""
    return Question(
        item=f"{item['name']}-{cue_set}" if cue_set else item["name"],
        condition=condition,
        cue_set=cue_set,
        unpacking=aliases.get(wording.examples or "", ""),
        cue_text=fill(study.trial.cue or "", fields, key="trial.cue", source=source),
        text=fill(wording.question, fields, key=f"{key}.question", source=source),
        cue=fields.get("cue", ""),
        letter=fields.get("letter", ""),
        examples=tuple(filter(None, map(str.strip, examples.split(",")))),
    )


def word_questions(study: "Study") -> Iterator[Question]:
    """Every question, by cue set, then item, then condition."""
    for cue_set in study.cue_sets or [""]:
        for item in study.items:
            for condition in study.conditions:
                yield word_question(study, item, condition, cue_set)


def _field(item: "Item", field: str, *, key: str) -> str:
    if field not in item:
        raise Problem(
            key, f"is {field!r}, which item {item['name']!r} lacks. {suggest(field, item)}"
        )
    return item[field]
