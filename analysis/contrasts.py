"""Which means each planned t-test compares. Both `ttests` and the R script work from these."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hunchlab.analysis.dataset import Dataset


@dataclass(frozen=True)
class Cell:
    """A participant's mean judgment over the trials that match `where`, times `weight`."""

    dataset: Dataset
    where: Mapping[str, str]
    weight: int = 1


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
            condition = cell.where.get("condition") if cell.dataset.is_between else None
            people = (cell.dataset.name, cell.where.get("cue_set"), condition)
            groups.setdefault(people, []).append(cell)
        return list(groups.values())


def effect(dataset: Dataset, condition: str, **where: str) -> tuple[Cell, ...]:
    """The cells of `condition` minus the baseline, among the trials that match `where`."""
    return (
        Cell(dataset, {"condition": condition, **where}),
        Cell(dataset, {"condition": dataset.baseline, **where}, -1),
    )


def planned_contrasts(dataset: Dataset) -> Iterator[Contrast]:
    """The t-tests within one study that its plan asks for."""
    if "contrasts" in dataset.plan.tests:
        for condition in dataset.conditions[1:]:
            yield Contrast("contrasts", condition, effect(dataset, condition))
