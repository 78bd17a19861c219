"""A study without anything that tells its keys, for bots."""

from collections.abc import Iterable, Mapping
from typing import Any

from hunchlab.experiments.responses.question import KEYED
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study
from hunchlab.experiments.wording import PLACEHOLDER


def without_keys(study: Study) -> dict[str, Any]:
    """The sections to replace. Pictures lose their names too: one may be `tips-left.png`."""
    if not any(block.keyed for block in study.blocks):
        return {}
    secret, files = _secret_fields(study), {path: p.file for path, p in study.pictures.items()}

    def public(fields: Mapping[str, str]) -> dict[str, str]:
        return {name: files.get(text, text) for name, text in fields.items() if name not in secret}

    return {
        "pictures": {},
        "blocks": [
            _block_without_keys(block, secret) | {"items": list(map(public, block.items))}
            for block in study.blocks
        ],
        "factors": {
            name: factor.model_dump()
            | {"levels": {level: public(fields) for level, fields in factor.levels.items()}}
            for name, factor in study.factors.items()
        },
    }


def _block_without_keys(block: Block, secret: set[str]) -> dict[str, Any]:
    return block.model_dump(exclude={"paid_trials"}) | {
        "columns": {n: text for n, text in block.columns.items() if not secret & _names([text])},
        "questions": [
            question.model_dump(exclude=None if question.key is None else KEYED)
            for question in block.questions
        ],
    }


def _secret_fields(study: Study) -> set[str]:
    """Those that no participant sees. A model may read any of them, unless it fills a key."""
    levels = [level for factor in study.factors.values() for level in factor.levels.values()]
    keys: list[str] = []
    shown = ["{name}"]
    for block in study.blocks:
        keys += block.key_templates.values()
        unseen = {*block.key_templates, *(f"columns.{name}" for name in block.columns)}
        shown += [text for setting, text in block.templates.items() if setting not in unseen]
        shown += [block.item_label, block.instructions or ""]
    secret = _quoted(levels, keys)
    if study.model is None:
        secret.update(*levels, *(item for block in study.blocks for item in block.items))
    secret -= _quoted(levels, shown)
    for level in levels * len(study.factors):  # A field can pass through each factor in turn.
        secret |= {name for name, text in level.items() if secret & _names([text])}
    return secret


def _quoted(levels: list[dict[str, str]], texts: Iterable[str]) -> set[str]:
    """The fields that `texts` quote, directly or through a level's."""
    found: set[str] = set()
    while new := _names(texts) - found:
        found |= new
        texts = [level[name] for level in levels for name in new & level.keys()]
    return found


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in PLACEHOLDER.findall(text)}
