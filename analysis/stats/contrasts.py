"""Which means each planned t-test compares. Both `ttests` and the R script work from these."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.papers.speed_split import HALVES, SPLITS, half_name

# Conditions vary between people if those in both number under this share of those in either alone.
MOST_IN_BOTH = 0.1


@dataclass(frozen=True)
class Cell:
    """A participant's mean judgment over the trials that match `where`, times `weight`.

    `apart_from` is the condition that it is compared with, if that one has other participants.
    Anyone with answers in both is left out, so that the two samples are independent.
    """

    dataset: Dataset
    where: Mapping[str, str]
    weight: int = 1  # 1 or -1
    apart_from: str | None = None


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of cells. `analysis` names the family that Holm's correction covers."""

    analysis: str
    term: str
    cells: tuple[Cell, ...]

    def samples(self) -> list[list[Cell]]:
        """The cells, grouped by the people who supply them. The design alone decides this."""
        groups: dict[tuple[str | None, ...], list[Cell]] = {}
        for cell in self.cells:
            condition = cell.where.get("condition") if cell.apart_from else None
            people = (cell.dataset.name, cell.where.get("cue_set"), condition)
            groups.setdefault(people, []).append(cell)
        return list(groups.values())


def planned_contrasts(dataset: Dataset) -> Iterator[Contrast]:
    """The t-tests within one study that its plan asks for."""
    if "contrasts" in dataset.plan.tests:
        for condition in dataset.conditions[1:]:
            yield Contrast("contrasts", condition, _pair(dataset, condition, dataset.baseline))
    if unpacked := unpacked_conditions(dataset):
        yield from _cue_set_contrasts(dataset, unpacked)
    if dataset.has_speeds:
        yield from _speed_contrasts(dataset)


def study_contrasts(dataset: Dataset, other: Dataset) -> Iterator[Contrast]:
    """Each of `dataset`'s effects, minus the same effect in `other`."""
    for condition in dataset.conditions[1:]:
        ours, theirs = (_pair(each, condition, dataset.baseline) for each in (dataset, other))
        term = f"{condition}: {dataset.name} - {other.name}"
        yield Contrast(f"against {other.name}", term, _minus(ours, theirs))


def unpacked_conditions(dataset: Dataset) -> dict[str, dict[str, str]]:
    """The condition of each unpacking in each cue set, if the plan tests them and can."""
    study = dataset.study
    if not (study and "unpackings" in dataset.plan.tests and "cue_set" in dataset.trials):
        return {}
    conditions: dict[str, dict[str, str]] = {}
    for labels in (cell.labels for cell in study.timeline.cells if "cue_set" in cell.labels):
        own = conditions.setdefault(labels["cue_set"], {})
        if labels.get("unpacking"):
            own[labels["unpacking"]] = labels["condition"]
    return conditions


def _cue_set_contrasts(dataset: Dataset, unpacked: dict[str, dict[str, str]]) -> Iterator[Contrast]:
    for cue_set in unpacked:
        for condition in dataset.conditions[1:]:
            cells = _pair(dataset, condition, dataset.baseline, cue_set=cue_set)
            yield Contrast("cue_sets", f"{condition} in {cue_set}", cells)
    everywhere = sorted(set.intersection(*map(set, unpacked.values())))
    for first, second in combinations(everywhere, 2):
        gaps = {
            cue_set: _pair(dataset, conditions[first], conditions[second], cue_set=cue_set)
            for cue_set, conditions in unpacked.items()
        }
        for cue_set, cells in gaps.items():
            yield Contrast("unpackings", f"{first} - {second} in {cue_set}", cells)
        for one, another in combinations(gaps, 2):
            term = f"{first} - {second}: {one} - {another}"
            yield Contrast("interaction", term, _minus(gaps[one], gaps[another]))


def _speed_contrasts(dataset: Dataset) -> Iterator[Contrast]:
    for split in SPLITS:
        for condition in dataset.conditions[1:]:
            fast, slow = (_pair(dataset, condition, dataset.baseline, **{split: h}) for h in HALVES)
            term = f"{condition}: fast - {half_name(split, 'slow')}"
            yield Contrast(split, term, _minus(fast, slow))


def _pair(dataset: Dataset, first: str, second: str, **where: str) -> tuple[Cell, ...]:
    """The cells of one condition minus another, among the trials that match `where`."""
    apart = _vary_between(dataset, first, second)
    return (
        Cell(dataset, {"condition": first, **where}, 1, second if apart else None),
        Cell(dataset, {"condition": second, **where}, -1, first if apart else None),
    )


def _vary_between(dataset: Dataset, first: str, second: str) -> bool:
    """Whether different people were asked. Missing answers and exclusions never change this."""
    if dataset.study or dataset.is_between:
        return dataset.is_between
    trials = dataset.trials
    ones, others = (set(trials["participant"][trials["condition"] == c]) for c in (first, second))
    return len(ones & others) < MOST_IN_BOTH * min(len(ones - others), len(others - ones))


def _minus(first: tuple[Cell, ...], second: tuple[Cell, ...]) -> tuple[Cell, ...]:
    return (*first, *(replace(cell, weight=-cell.weight) for cell in second))
