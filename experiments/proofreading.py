"""Find braces that participants would read where the author meant a placeholder."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from hunchlab.experiments.section import Problem, suggest
from hunchlab.experiments.study import Study
from hunchlab.experiments.templates import all_templates
from hunchlab.experiments.wording import PLACEHOLDER
from hunchlab.tables import fold

# Words with a letter among them. Braces round anything else, as in {1, 2} or {H, T}, are a set.
_NAME = re.compile(r"(?=.*[^\W\d])[\w\s.'’-]+", re.DOTALL)
_DOUBLED = re.compile(r"\{\{[^{}]*\}\}")
# The sections that participants read, other than the pages and the items.
_SHOWN = {"title", "trial", "scale", "comprehension", "blocks"}
_ITEMS = {"blocks": {"__all__": {"items", "item_label"}}}


def proofread(study: Study) -> None:
    """Raise a `Problem` for the first placeholder that would not be filled."""
    templates = list(all_templates(study, study.baseline))
    lists = {id(template.items): template.items for template in templates}.values()
    fields = dict.fromkeys(field for items in lists for item in items for field in item)
    fields |= dict.fromkeys(field for template in templates for field in sorted(template.supplied))
    shared = {id(items): set.intersection(*map(set, items or [{}])) for items in lists}
    for template in templates:
        _check(template.key, template.text, fields, "no item has")
        for name in template.item_fields:
            if name in fields and name not in shared[id(template.items)]:
                lacking = (f"item {item['name']!r}" for item in template.items if name not in item)
                source = next(lacking, "a block without items")
                raise Problem(template.key, f"uses {{{name}}}, which {source} lacks.")
    quotable = study.placeholders
    for page in ("consent", "instructions", "debrief"):
        _check(f"text.{page}", getattr(study.text, page), quotable, "this study lacks")
    filled = {template.key for template in templates} | _check_instructions(study)
    for key, text in _strings(study.model_dump(include=_SHOWN, exclude=_ITEMS)):
        for name in [] if key in filled else PLACEHOLDER.findall(text):
            if _resembles(name, [*fields, *quotable]):
                raise Problem(
                    key, f"uses {{{name}}}, but nothing is filled in here. Write the words out."
                )
    _require_used_factors(study)


def _check_instructions(study: Study) -> set[str]:
    """The keys of the blocks' own instructions, which must suit every group that gets them."""
    timeline = study.timeline
    blocks = {
        f"blocks[{n}].instructions": b for n, b in enumerate(study.blocks, 1) if b.instructions
    }
    if not blocks:
        return set()
    fields = [frozenset(timeline.group_fields(study.blocks[0], group)) for group in timeline.groups]
    for key, block in blocks.items():
        shown = (own for own, g in zip(fields, timeline.groups, strict=True) if block.is_shown(g))
        known = [*study.placeholders, *sorted(frozenset.intersection(*shown))]
        _check(key, block.instructions or "", known, "is not known before there is an item")
    return set(blocks)


def _require_used_factors(study: Study) -> None:
    """Levels whose fields are never quoted all look the same, so there is nothing to compare."""
    timeline = study.timeline
    anywhere = {name for block in study.blocks for name in timeline.quoted(block)}
    anywhere.update(*(PLACEHOLDER.findall(block.instructions or "") for block in study.blocks))
    gates = {name for block in study.blocks for name in block.only}
    for name in reversed(study.factors):
        levels = study.factors[name].levels.values()
        fields = dict.fromkeys(field for level in levels for field in level)
        if not fields or name in gates:
            continue
        fix = f"Put {{{next(iter(fields))}}} in a question's text, or remove the factor."
        if name in timeline.between:
            if anywhere.isdisjoint(fields):
                raise Problem(f"factors.{name}", f"has fields that no block quotes. {fix}")
            texts = (text for level in levels for field, text in level.items() if field in anywhere)
            anywhere.update(*map(PLACEHOLDER.findall, texts))
        for number, block in enumerate(study.blocks, start=1):
            if name in block.factors and timeline.quoted(block).isdisjoint(fields):
                found = f"has {name!r}, but the block quotes none of its fields."
                raise Problem(f"blocks[{number}].factors", f"{found} {fix}")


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


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text within `value`, with its key."""
    if isinstance(value, str):
        yield key.lstrip("."), value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _strings(each, f"{key}.{name}")
    elif isinstance(value, list):
        for number, each in enumerate(value, start=1):
            yield from _strings(each, f"{key}[{number}]")
