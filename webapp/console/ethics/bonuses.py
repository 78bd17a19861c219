"""How each part of a study's bonus comes about, in plain words."""

from collections.abc import Iterator

from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study
from hunchlab.experiments.wording import format_count, format_money

_RULES = {
    "exact": "{} for a right answer",
    "quadratic": "up to {} for accuracy, falling with the squared error (the quadratic rule)",
    "binarised": "{} or nothing, by a lottery whose chance falls with the squared error (the "
    "binarised rule)",
}


def bonus_accounts(study: Study) -> Iterator[str]:
    """A sentence for each block's questions that pay alike."""
    for block in (block for block in study.timeline.blocks.values() if not block.practice):
        names: dict[str, list[str]] = {}
        for question in block.questions:
            if pay := "; ".join(_parts(block, question, study.pay.currency)):
                names.setdefault(pay, []).append(question.name)
        for pay, alike in names.items():
            yield f"In {block.name}, {'each of ' * (len(alike) > 1)}{', '.join(alike)} pays {pay}."


def _parts(block: Block, question: Question, currency: str) -> Iterator[str]:
    each = ", in each trial" * bool(block.items)
    scored = each
    if block.items and block.paid_trials and question.key is not None:
        scored = f", in {format_count(block.paid_trials, 'trial')} drawn at random at the end"
    for cents, text in (
        (
            question.in_time_cents,
            "{} for an answer" + " in time" * bool(question.deadline_ms) + each,
        ),
        (question.speed_cents, "up to {} for speed, falling to nothing at the deadline" + each),
        (question.cents, _RULES[question.rule] + scored),
    ):
        if cents:
            yield text.format(format_money(cents, currency))
