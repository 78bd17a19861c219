"""A trial's right answers: finding them, checking them, and keeping them out of a copy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hunchlab.experiments.responses.question import KEYED, Question
from hunchlab.experiments.schema.blocks import Block, Factor
from hunchlab.experiments.section import Problem
from hunchlab.experiments.timeline import Cell, Timeline
from hunchlab.experiments.wording import PLACEHOLDER, substitute


def key_of(question: Question, cell: Cell) -> Any:
    """The question's right answer in that cell, or None if it has no key."""
    return None if question.key is None else question.parse_key(_filled(question, cell))


def check_keys(timeline: Timeline) -> None:
    """Raise a `Problem` for the first key that cannot be scored in some cell."""
    for number, block in enumerate(timeline.blocks.values(), start=1):
        if (block.paid_trials or 0) > (n_trials := timeline.trials_in(block)):
            found = f"is {block.paid_trials}, and each person has only {n_trials}."
            raise Problem(f"blocks[{number}].paid_trials", f"{found} Lower it.")
        for place, question in enumerate(block.questions, start=1):
            try:
                if question.key is not None:
                    _check_question(timeline, block, question)
            except Problem as problem:
                raise problem.under(f"blocks[{number}].questions[{place}]") from None


def without_keys(factors: Mapping[str, Factor], blocks: Sequence[Block]) -> dict[str, Any]:
    """The `blocks` and `factors` of a study file, less keys and the fields that only fill keys."""
    secret = _secret_fields(factors, blocks)

    def public(fields: Mapping[str, str]) -> dict[str, str]:
        return {name: text for name, text in fields.items() if name not in secret}

    return {
        "blocks": [
            block.model_dump(exclude={"paid_trials"})
            | {
                "items": list(map(public, block.items)),
                "columns": {n: t for n, t in block.columns.items() if not secret & _names([t])},
                "questions": [
                    question.model_dump(exclude=None if question.key is None else KEYED)
                    for question in block.questions
                ],
            }
            for block in blocks
        ],
        "factors": {
            name: factor.model_dump()
            | {"levels": {level: public(fields) for level, fields in factor.levels.items()}}
            for name, factor in factors.items()
        },
    }


def _filled(question: Question, cell: Cell) -> str | list[str]:
    parts = [substitute(part, cell.fields) for part in question.key_parts]
    return parts if isinstance(question.key, list) else parts[0]


def _check_question(timeline: Timeline, block: Block, question: Question) -> None:
    varies = any(map(PLACEHOLDER.search, question.key_parts))
    checked = set()
    for cell in timeline.cells_of(block):
        key = _filled(question, cell)
        if repr(key) not in checked:
            checked.add(repr(key))
            _check_key(question, key, f" for {_place(cell)}" if varies else "")
        if not varies:
            return


def _check_key(question: Question, key: str | list[str], place: str) -> None:
    try:
        parsed = question.parse_key(key)
    except ValueError as error:
        raise Problem("key", f"is {key!r}{place}. {error}") from None
    if question.rule != "exact" and question.probabilities(parsed) is None:
        raise Problem(
            "rule",
            f"is {question.rule!r}, which scores a probability. Use a slider, an allocate or a "
            'number with both min and max, or set rule = "exact".',
        )


def _place(cell: Cell) -> str:
    item = f"item {cell.item!r}" if cell.item else "this block"
    levels = ", ".join(f"{factor} = {level!r}" for factor, level in cell.levels.items())
    return f"{item} at {levels}" if levels else item


def _secret_fields(factors: Mapping[str, Factor], blocks: Sequence[Block]) -> set[str]:
    """Those that fill keys and nothing that is shown, and any level's that quote them."""
    levels = [level for factor in factors.values() for level in factor.levels.values()]
    keys = [text for block in blocks for text in block.key_templates.values()]
    shown = ["{name}", *(block.item_label + (block.instructions or "") for block in blocks)]
    for block in blocks:
        unseen = {*block.key_templates, *(f"columns.{name}" for name in block.columns)}
        shown += [text for setting, text in block.templates.items() if setting not in unseen]
    secret = _quoted(levels, keys) - _quoted(levels, shown)
    for level in levels * len(factors):  # A field can pass through each factor in turn.
        secret |= {name for name, text in level.items() if secret & _names([text])}
    return secret


def _quoted(levels: Sequence[Mapping[str, str]], texts: Iterable[str]) -> set[str]:
    """The fields that `texts` quote, directly or through a level's."""
    found: set[str] = set()
    while new := _names(texts) - found:
        found |= new
        texts = [level[name] for level in levels for name in new & level.keys()]
    return found


def _names(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in PLACEHOLDER.findall(text)}
