"""The method in prose: who took part, and what each version of the study did."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.report import apa
from hunchlab.experiments.responses.question import Question
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Timeline
from hunchlab.experiments.wording import format_count, format_money


def describe_participants(dataset: Dataset) -> str:
    """How many began, how many were analysed, and their ages if known."""
    people, answers = dataset.participants, dataset.answers
    with_trials = dataset.trials["participant"].nunique()
    kind = "simulated participant" if dataset.simulated else "participant"
    text = f"The data hold {format_count(len(dataset.trials), 'trial')} from "
    text += f"{format_count(with_trials, kind)}. "
    if without := _without_trials(dataset):
        text += f"Another {without:,} consented but stored no trial. "
    text += f"The analyses use {format_count(len(answers), 'answer')} from "
    text += f"{format_count(answers['participant'].nunique(), kind)}"
    if people is not None and "age" in people:
        ages = people["age"][people["participant"].isin(answers["participant"])].dropna()
        if len(ages) > 1:
            text += (
                f", of whom {len(ages):,} gave their age (mean {ages.mean():.1f} years, "
                f"SD {ages.std():.1f})"
            )
    return " ".join([f"{text}.", *_returned(dataset)])


def _without_trials(dataset: Dataset) -> int:
    if (people := dataset.participants) is None:
        return 0
    absent = people[~people["participant"].isin(dataset.trials["participant"])]
    # Others may be absent because the researcher took their rows out.
    return int((absent["trials"] == "0").sum()) if "trials" in absent else len(absent)


def _returned(dataset: Dataset) -> Iterator[str]:
    people = dataset.participants
    if people is not None and "status" in people:
        returned = people["participant"][people["status"] == "returned"]
        if len(returned):
            yield (
                f"The export was asked to include {format_count(len(returned), 'participant')} "
                "who returned their submission, and the analyses use "
                f"{returned.isin(dataset.answers['participant']).sum():,} of them."
            )


def describe_procedures(dataset: Dataset) -> Iterator[str]:
    """A methods paragraph for each version that ran."""
    if not dataset.pooled:
        yield from [describe_procedure(dataset.study)] if dataset.study else []
        return
    took = dataset.trials.groupby("version")["participant"].nunique()
    earlier: dict[str, Study] = {}
    for version, study in dataset.pooled.items():
        name = version or "unknown"
        opening = f"Version {name} was taken by {format_count(took[version], 'participant')}."
        if study is None or version not in ("", study.version):
            yield f"{opening} Its study file was not found, so its method is not known."
        else:
            yield " ".join([opening, describe_procedure(study), *_changes(study, earlier)])
            earlier[name] = study


def describe_procedure(study: Study) -> str:
    """A methods paragraph, from the study file alone."""
    timeline = study.timeline
    blocks = (sentence for block in timeline.analysed for sentence in _block(timeline, block))
    opening = [*_assignment(study), *_order(timeline), *_preparation(study)]
    return " ".join([*opening, *blocks, *_asked_once(study), *_pay(study)])


def _changes(study: Study, earlier: Mapping[str, Study]) -> Iterator[str]:
    """How the texts differ from the first version's, which the paragraphs would not show."""
    for name, first in islice(earlier.items(), 1):
        before, after = _wordings(first), _wordings(study)
        items = {
            "added": after.keys() - before.keys(),
            "removed": before.keys() - after.keys(),
            "reworded": {item for item in before.keys() & after if before[item] != after[item]},
        }
        changes = [f"{format_count(len(i), 'item')} {how}" for how, i in items.items() if i]
        changes += ["other instructions"] * (first.text.instructions != study.text.instructions)
        if changes:
            yield f"Against version {name}, it had {apa.series(changes)}."


def _wordings(study: Study) -> dict[str, set[tuple[str, ...]]]:
    wordings = defaultdict(set)
    for cell in study.timeline.cells:
        wordings[cell.fields["name"]].add(cell.wording)
    return wordings


def _assignment(study: Study) -> Iterator[str]:
    timeline = study.timeline
    for name in timeline.between:
        if len(levels := timeline.factors[name].levels) > 1 or name == study.main_factor:
            factor = name.replace("_", " ")
            yield f"Each participant was assigned to one {factor} ({apa.series(levels)})."
    yield "Assignment was random, and balanced across participants."


def _preparation(study: Study) -> Iterator[str]:
    if checks := len(study.comprehension.questions):
        yield (
            f"The instructions were followed by {format_count(checks, 'comprehension question')}, "
            f"with {format_count(study.comprehension.attempts, 'attempt')} to pass."
        )
    timeline = study.timeline
    counts = {sum(timeline.trials_in(b) for b in path if b.practice) for path in timeline.paths}
    if most := max(counts):
        span = f"{min(counts)} to " * (len(counts) > 1)
        yield f"Participants had {span}{format_count(most, 'unpaid practice trial')}."


def _order(timeline: Timeline) -> Iterator[str]:
    blocks = timeline.blocks.values()
    for swap in dict.fromkeys(block.swap for block in blocks if block.swap):
        names = apa.series(f"“{block.name}”" for block in blocks if block.swap == swap)
        within = " within each group" * (len(timeline.groups) > 1)
        yield f"The order of the blocks {names} was counterbalanced{within}."


def _audience(block: Block) -> str:
    levels = (f"{name.replace('_', ' ')} {' or '.join(own)}" for name, own in block.only.items())
    return f"participant with {apa.series(levels)}" if block.only else "participant"


def _asked_once(study: Study) -> Iterator[str]:
    for block in (block for block in study.blocks if block.is_asked_once):
        if names := [question.name for question in block.questions if question.is_answered]:
            count = format_count(len(names), "question")
            yield (
                f"In the block “{block.name}”, each {_audience(block)} was asked {count} once "
                f"({apa.series(names)})."
            )


def _block(timeline: Timeline, block: Block) -> Iterator[str]:
    n_each, n_items = block.n_items_each, len(block.items)
    items = f"{n_each} of {n_items} items" if n_each < n_items else format_count(n_items, "item")
    n_trials = timeline.trials_in(block)
    order = "in random order" if block.order == "random" else "in a fixed order"
    parts = [f"{_audience(block)} judged {items}", *[order] * (n_trials > 1)]
    for name in block.factors:
        factor = timeline.factors[name]
        count, levels = (
            len(factor.levels),
            f"{name.replace('_', ' ')} ({apa.series(factor.levels)})",
        )
        if factor.assignment == "crossed":
            parts.append(f"each at every level of {levels}")
        elif n_each < count:
            parts.append(f"each at one level of {levels}")
        else:
            parts.append(
                f"{'about ' * bool(n_each % count)}{round(n_each / count)} in each {levels}"
            )
    opening = f"In the block “{block.name}”, each" if len(timeline.analysed) > 1 else "Each"
    yield f"{opening} {', '.join(parts)}."
    if block.repeat > 1:
        afresh = ", each shuffled afresh with no trial twice running" * (block.order == "random")
        yield f"There were {block.repeat} passes{afresh}, making {n_trials} trials."
    yield from filter(None, (question.describe() for question in block.questions))


def _pay(study: Study) -> Iterator[str]:
    paid = (block for block in study.timeline.blocks.values() if not block.practice)
    amounts = [(study.pay.base_cents, "{} for finishing")]
    for block, question in ((b, q) for b in paid for q in b.questions):
        amounts += [
            (question.in_time_cents, f"{{}} for each {question.name} given in time"),
            (question.speed_cents, "up to {} a trial for speed"),
            (question.cents, _paid_for(block, question)),
        ]
    currency = study.pay.currency
    if parts := [text.format(format_money(cents, currency)) for cents, text in amounts if cents]:
        yield f"The pay was {apa.series(dict.fromkeys(parts))}."


def _paid_for(block: Block, question: Question) -> str:
    """What a question's `cents` were for, with braces for the amount."""
    rule = {
        "exact": "{} for each correct",
        "quadratic": "up to {} by the quadratic scoring rule for each",
        "binarised": "a chance of {} by the binarised scoring rule for each",
    }[question.rule]
    if block.paid_trials is None or question.key is None:
        return f"{rule} {question.name}"
    return f"{rule} {question.name} in {format_count(block.paid_trials, 'trial')} drawn at random"
