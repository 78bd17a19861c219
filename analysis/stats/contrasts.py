"""Which means each planned t-test compares. Both `ttests` and the R script work from these."""

from collections.abc import Iterator
from dataclasses import dataclass

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.extensions import Effect, Where

# Conditions vary between people if those in both number under this share of those in either alone.
MOST_IN_BOTH = 0.1


@dataclass(frozen=True)
class CellMean:
    """A participant's mean over the trials that match `where`, times `weight`.

    `apart_from` is the condition that it is compared with, if that one has other participants.
    Anyone with answers in both is left out, so that the two samples are independent.
    """

    dataset: Dataset
    where: Where
    weight: int = 1  # 1 or -1
    apart_from: str | None = None

    @property
    def group(self) -> Where:
        """The part of `where` that picks participants, and not some trials of each."""
        variables = self.dataset.variables
        between = [*variables.between, *([variables.factor] if self.apart_from else [])]
        return {name: self.where[name] for name in between if name in self.where}


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of cells. `analysis` names the family that Holm's correction covers."""

    analysis: str
    term: str
    cells: tuple[CellMean, ...]

    def samples(self) -> list[list[CellMean]]:
        """The cells, grouped by the people who supply them. The design alone decides this."""
        groups: dict[tuple[str, ...], list[CellMean]] = {}
        for cell in self.cells:
            groups.setdefault((cell.dataset.name, *cell.group.values()), []).append(cell)
        return list(groups.values())


def planned_contrasts(dataset: Dataset) -> Iterator[Contrast]:
    """The t-tests within one study that its plan asks for."""
    if "contrasts" in dataset.plan.tests:
        for condition in dataset.conditions[1:]:
            cells = _cells(dataset, Effect(condition, dataset.baseline, {}))
            yield Contrast("contrasts", condition, cells)
    for extension in dataset.extensions:
        for analysis, term, effect, minus in extension.contrasts():
            subtracted = _cells(dataset, minus, sign=-1) if minus else ()
            yield Contrast(analysis, term, (*_cells(dataset, effect), *subtracted))


def study_contrasts(dataset: Dataset, other: Dataset) -> Iterator[Contrast]:
    """Each of `dataset`'s effects, minus the same effect in `other`."""
    for condition in dataset.conditions[1:]:
        effect = Effect(condition, dataset.baseline, {})
        cells = (*_cells(dataset, effect), *_cells(other, effect, sign=-1))
        yield Contrast(
            f"against {other.name}", f"{condition}: {dataset.name} - {other.name}", cells
        )


def _cells(dataset: Dataset, effect: Effect, sign: int = 1) -> tuple[CellMean, CellMean]:
    (first, second, where), factor = effect, dataset.variables.factor
    apart = _vary_between(dataset, first, second)
    return (
        CellMean(dataset, {factor: first, **where}, sign, second if apart else None),
        CellMean(dataset, {factor: second, **where}, -sign, first if apart else None),
    )


def _vary_between(dataset: Dataset, first: str, second: str) -> bool:
    """Whether different people were asked. Missing answers and exclusions never change this."""
    if dataset.study or dataset.is_between:
        return dataset.is_between
    people, conditions = dataset.trials["participant"], dataset.trials[dataset.variables.factor]
    ones, others = (set(people[conditions == c]) for c in (first, second))
    return different_people(ones, others)


def different_people(ones: set[str], others: set[str]) -> bool:
    return len(ones & others) < MOST_IN_BOTH * min(len(ones - others), len(others - ones))
