"""The method in prose: who took part, and what each version of the study did."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.report import apa
from hunchlab.experiments.study import Study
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
    return " ".join([*_design(study), *_trial(study), *_pay(study)])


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


def _wordings(study: Study) -> dict[str, set[tuple[str, str]]]:
    wordings = defaultdict(set)
    for question in study.questions:
        item = question.item.removesuffix(f"-{question.cue_set}" if question.cue_set else "")
        wordings[item].add((question.cue_text, question.text))
    return wordings


def _design(study: Study) -> Iterator[str]:
    conditions, items = apa.series(study.conditions), len(study.items)
    drawn = (
        f"{study.timeline.n_trials} of {items} items" if study.timeline.n_trials < items else None
    )
    judged = f"judged {drawn or format_count(items, 'item')}"
    order = ", in random order" if study.timeline.n_trials > 1 else ""
    if study.design.assignment == "between":
        yield f"Each participant was assigned to one condition ({conditions}) and {judged}{order}."
    else:
        each = f"{study.trials_per_condition} in each condition ({conditions})"
        yield f"Each participant {judged}{order}, {each}."
    if len(study.cue_sets) > 1:
        yield f"Each kept one of {len(study.cue_sets)} cue sets throughout."
    yield "Assignment was random, and balanced across participants."
    if checks := len(study.comprehension.questions):
        yield (
            f"The instructions were followed by {format_count(checks, 'comprehension question')}, "
            f"with {format_count(study.comprehension.attempts, 'attempt')} to pass."
        )
    if study.practice:
        yield "One unpaid practice trial came first."


def _trial(study: Study) -> Iterator[str]:
    if study.trial.cue:
        yield "Each trial began with a cue, which stayed until the participant went on."
    if load := study.digit_load:
        yield (
            f"Before the question, {format_count(load.length, 'digit')} appeared for "
            f"{load.digit_ms:,} ms each. After it, the participant said whether a probe digit had "
            f"been shown, as it had with probability {apa.bounded(load.probe_match_rate)}."
        )
    deadline_ms = study.trial.deadline_ms
    limit = f"within {format_count(deadline_ms / 1000, 'second')}" if deadline_ms else "at leisure"
    yield (
        f"The question was answered {limit} on a slider from 0 (“{study.scale.low_label}”) to "
        f"100 (“{study.scale.high_label}”), which had no starting value."
    )


def _pay(study: Study) -> Iterator[str]:
    pay = study.pay
    amounts = [
        (pay.base_cents, "{} for finishing"),
        (pay.in_time_cents, "{} for each answer given in time"),
        (pay.speed_cents, "up to {} a trial for speed"),
        (pay.probe_cents, "{} for each correct probe"),
    ]
    if parts := [
        text.format(format_money(cents, pay.currency)) for cents, text in amounts if cents
    ]:
        yield f"The pay was {apa.series(parts)}."
