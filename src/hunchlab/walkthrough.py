"""What a design does to one person, in plain words, for `check`."""

import re
from collections.abc import Iterable, Iterator
from random import Random

from hunchlab.experiments.assignment import draw_trials, route_of
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Timeline, Trial
from hunchlab.experiments.wording import substitute

TRIALS_SHOWN = 6
QUESTIONS_SHOWN = 6
TEXT_WIDTH = 160
# An item's name or field that suggests a place in a sequence.
_STEP = re.compile(r"(draw|step|stage|round|turn|order|position|sequence|trial)[-_ ]?\d*", re.I)


def sequence(study: Study, slot: int, *, is_whole: bool) -> Iterator[str]:
    """One participant's blocks and trials, as lines. A real one's shuffles are their own."""
    timeline, rng = study.timeline, Random(slot)
    route, number = route_of(timeline, slot, seed=study.version), 0
    yield f"One person's sequence ({', '.join([f'slot {slot}', *_levels(route.levels.items())])}):"
    for block in route.blocks:
        yield f"  {block.name}{' (practice)' * block.practice}"
        if block.instructions:
            text = substitute(block.instructions, study.block_placeholders(block, route.levels))
            yield f"         instructions: {_short(text, is_whole)}"
        trials = draw_trials(timeline, block, slot, seed=study.version, rng=rng)
        for place, trial in enumerate(trials if is_whole else trials[:TRIALS_SHOWN], start=1):
            if block.items:
                mark = number + place if block.is_analysed else "-"
                yield f"    {mark:>3}  {_label(block, trial)}"
            yield from (f"         {line}" for line in _screens(timeline, trial, is_whole))
        if not is_whole and len(trials) > TRIALS_SHOWN:
            yield f"    ...  and {len(trials) - TRIALS_SHOWN} more, which --all shows"
        number += len(trials) * block.is_analysed


def design_advice(study: Study) -> Iterator[str]:
    """Designs that are valid, but that are often not what their author meant."""
    for block in study.blocks:
        if "order" not in block.model_fields_set and (
            sign := _sign_of_sequence(study.timeline, block)
        ):
            yield (
                f"The block {block.name} is shuffled, but {sign} suggests a sequence. Set order = "
                '"fixed" to keep the file\'s order, or order = "random" if shuffling is meant.'
            )
    gates = {name for block in study.blocks for name in block.only}
    for name, factor in study.factors.items():
        if len(factor.levels) > 1 and name not in gates and not any(factor.levels.values()):
            yield f"The levels of {name} have no fields, so participants see no difference."


def _sign_of_sequence(timeline: Timeline, block: Block) -> str | None:
    for name in timeline.factors_of(block, "crossed"):
        if _STEP.fullmatch(name) and name.lower() != "order":
            return f"the factor {name!r}"
    if block.n_items_each == 1:
        return None
    first = block.items[0]
    if all(_STEP.match(item["name"]) and item["name"][-1].isdigit() for item in block.items):
        return f"the name {first['name']!r}"
    steps = (name for name, value in first.items() if _STEP.fullmatch(name) and value.isdecimal())
    return next((f"the field {name!r}" for name in steps), None)


def _label(block: Block, trial: Trial) -> str:
    levels = _levels((name, trial.levels[name]) for name in block.factors)
    return ", ".join([trial.item, *levels, *[f"pass {trial.repetition}"] * (block.repeat > 1)])


def _levels(levels: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{factor} = {level}" for factor, level in levels]


def _screens(timeline: Timeline, trial: Trial, is_whole: bool) -> Iterator[str]:
    cell = timeline.cell(trial)
    if stimulus := cell.block.stimulus:
        yield f"stimulus: {_short(substitute(stimulus, cell.fields), is_whole)}"
    questions = cell.block.questions
    for question in questions if is_whole else questions[:QUESTIONS_SHOWN]:
        text = _short(substitute(question.text, cell.fields), is_whole)
        yield f"{question.name} ({question.type}){': ' * bool(text)}{text}"
    if not is_whole and len(questions) > QUESTIONS_SHOWN:
        yield f"and {len(questions) - QUESTIONS_SHOWN} more"


def _short(text: str, is_whole: bool) -> str:
    line = " ".join(text.split())
    return line if is_whole or len(line) <= TEXT_WIDTH else f"{line[: TEXT_WIDTH - 3]}..."
