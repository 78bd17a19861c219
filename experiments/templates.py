"""The texts of a study file that items fill, under the file's own keys, in either form."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from pydantic import Field

from hunchlab.experiments.schema.blocks import Block, Factor, Item
from hunchlab.experiments.schema.short_form import ShortForm
from hunchlab.experiments.section import Name
from hunchlab.experiments.wording import PLACEHOLDER

MAX_BLOCKS = 50
MAX_FACTORS = 10


class Outline(ShortForm):
    """The keys that describe the trials. They are valid before any table of items is read."""

    factors: dict[Name, Factor] = Field({}, max_length=MAX_FACTORS)
    blocks: list[Block] = Field([], max_length=MAX_BLOCKS)


class Template(NamedTuple):
    """Each of `items` must have the fields that `text` quotes, but for those that levels supply."""

    key: str
    text: str
    items: list[Item]
    supplied: Collection[str] = ()

    @property
    def item_fields(self) -> list[str]:
        return [name for name in PLACEHOLDER.findall(self.text) if name not in self.supplied]


def short_form_templates(form: ShortForm) -> Iterator[Template]:
    aliases = _shared_fields(form.cue_sets.values())
    for name, condition in form.conditions.items():
        yield Template(f"conditions.{name}.question", condition.question, form.items, aliases)
    yield Template("trial.cue", form.trial.cue or "", form.items, aliases)
    for name, condition in form.conditions.items():
        if field := condition.examples:
            yield Template(f"conditions.{name}.examples", f"{{{field}}}", form.items, aliases)
    for name, fields in form.cue_sets.items():
        for alias, field in fields.items():
            yield Template(f"cue_sets.{name}.{alias}", f"{{{field}}}", form.items)


def block_templates(outline: Outline, index: int) -> Iterator[Template]:
    """The block's own texts, and then the fields of levels that they quote, directly or not."""
    block, factors = outline.blocks[index], outline.factors
    # In the order in which their fields are added to an item's.
    order = [name for name in factors if factors[name].assignment == "between"]
    order += [name for name in block.factors if name in factors]
    # Of a between factor, only the levels that get the block.
    levels = {
        name: {k: v for k, v in factors[name].levels.items() if k in block.only.get(name, [k])}
        for name in order
    }
    own = block.templates | (
        {"item_label": block.item_label} if block.item_label != "{name}" else {}
    )
    texts = {f"blocks[{index + 1}].{key}": text for key, text in own.items()}
    quoted: set[str] = set()
    while True:
        supplied = {field for name in order for field in _shared_fields(levels[name].values())}
        for key, text in texts.items():
            quoted.update(PLACEHOLDER.findall(text))
            yield Template(key, text, block.items, supplied)
        if not order:
            return
        factor = order.pop()
        texts = {
            f"factors.{factor}.levels.{level}.{field}": text
            for level, fields in levels[factor].items()
            for field, text in fields.items()
            if field in quoted or factor in block.factors
        }


def all_templates(outline: Outline, baseline: str | None) -> Iterator[Template]:
    yield from short_form_templates(outline)
    if practice := outline.practice:
        name = practice.condition or baseline or ""
        yield Template("trial.cue", outline.trial.cue or "", [practice.item])
        question = outline.conditions[name].question
        yield Template(f"conditions.{name}.question", question, [practice.item])
    for index in range(len(outline.blocks)):
        yield from block_templates(outline, index)


def _shared_fields(levels: Iterable[Mapping[str, str]]) -> set[str]:
    names = [set(level) for level in levels]
    return set.intersection(*names) if names else set()
