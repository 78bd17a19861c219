"""Find braces that participants would read where the author meant a placeholder."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from hunchlab.experiments.schema.blocks import Item
from hunchlab.experiments.section import Problem, suggest
from hunchlab.experiments.study import Study
from hunchlab.experiments.wording import PLACEHOLDER
from hunchlab.tables import fold

# Words with a letter among them. Braces round anything else, as in {1, 2} or {H, T}, are a set.
_NAME = re.compile(r"(?=.*[^\W\d])[\w\s.'’-]+", re.DOTALL)
_DOUBLED = re.compile(r"\{\{[^{}]*\}\}")


def proofread(study: Study) -> None:
    """Raise a `Problem` for the first placeholder that would not be filled."""
    fields = dict.fromkeys(field for item in study.items for field in item)
    fields |= dict.fromkeys(alias for aliases in study.cue_sets.values() for alias in aliases)
    for key, text, items in _item_texts(study):
        _check(key, text, fields, "no item has")
        for name in fields.keys() & PLACEHOLDER.findall(text):
            for item in items:
                if name not in item:
                    raise Problem(key, f"uses {{{name}}}, which item {item['name']!r} lacks.")
    quotable = study.placeholders
    for page in ("consent", "instructions", "debrief"):
        _check(f"text.{page}", getattr(study.text, page), quotable, "this study lacks")
    for key, text in _fixed_texts(study):
        for name in PLACEHOLDER.findall(text):
            if _resembles(name, [*fields, *quotable]):
                raise Problem(
                    key, f"uses {{{name}}}, but nothing is filled in here. Write the words out."
                )


def _check(key: str, text: str, known: Collection[str], lacking: str) -> None:
    for name in PLACEHOLDER.findall(text):
        if name not in known and (_NAME.fullmatch(name) or _resembles(name, known)):
            raise Problem(key, f"uses {{{name}}}, which {lacking}. {suggest(name, known)}")
    if doubled := _DOUBLED.search(text):
        raise Problem(key, f"has {doubled[0]}. Put one pair of braces round a placeholder.")
    if text.count("{") != text.count("}"):
        raise Problem(key, "has a brace without its pair. Close it, or remove it.")


def _resembles(name: str, known: Collection[str]) -> bool:
    return bool(get_close_matches(fold(name), map(fold, known), n=1, cutoff=0.8))


def _item_texts(study: Study) -> Iterator[tuple[str, str, list[Item]]]:
    """Each text that items fill, with its key and every set of fields that fills it."""
    items = [item | aliases for item in study.items for aliases in study.cue_sets.values() or [{}]]
    practice = [study.practice.item] if study.practice else []
    yield "trial.cue", study.trial.cue or "", items + practice
    for name, condition in study.conditions.items():
        practised = study.practice and (study.practice.condition or study.baseline) == name
        key = f"conditions.{name}.question"
        yield key, condition.question, items + practice if practised else items


def _fixed_texts(study: Study) -> Iterator[tuple[str, str]]:
    yield "title", study.title
    yield "trial.cue_intro", study.trial.cue_intro or ""
    yield "scale.low_label", study.scale.low_label
    yield "scale.high_label", study.scale.high_label
    for number, check in enumerate(study.comprehension.questions, start=1):
        yield f"comprehension.questions[{number}]", "\n".join([check.question, *check.options])
