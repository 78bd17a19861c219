"""A study's design as plain data: blocks of trials, each an item at its factors' levels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

from hunchlab.experiments.responses.question import Question, Shown
from hunchlab.experiments.schema.blocks import Block, Factor
from hunchlab.experiments.section import Problem, require_distinct, suggest
from hunchlab.experiments.wording import PLACEHOLDER, fill, substitute

MAX_TRIALS = 500
MAX_CELLS = 250_000

# A level's name, by its factor's.
Levels = Mapping[str, str]


class Trial(NamedTuple):
    """One trial of one participant, as it is stored. A block without items has the item ""."""

    block: str
    item: str
    repetition: int
    levels: Levels
    shown: Shown


@dataclass(frozen=True, eq=False)
class Cell:
    """One item at one combination of levels, with the fields that its text can quote."""

    block: Block
    item: str
    levels: Levels
    fields: Mapping[str, str]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Its values in the columns of `trials.csv`."""
        own = {name: substitute(text, self.fields) for name, text in self.block.columns.items()}
        return {"block": self.block.name, "item": self.item, **self.levels, **own}

    @cached_property
    def texts(self) -> tuple[str, ...]:
        """The text of each of the block's questions."""
        return tuple(substitute(question.text, self.fields) for question in self.block.questions)

    def view(self, question: Question, shown: Shown) -> dict[str, Any]:
        """What the question's module in the browser is given."""
        view = question.model_dump(exclude=question.private, exclude_none=True)
        for setting in view.keys() & question.templates:
            view[setting] = substitute(view[setting], self.fields)
        return view | {"shown": shown.get(question.name)}


class Timeline:
    """Making one words every cell, so that a bad placeholder fails before anyone sees it."""

    def __init__(self, factors: Mapping[str, Factor], blocks: Sequence[Block]) -> None:
        require_distinct("blocks", (block.name for block in blocks))
        self.factors = factors
        self.between = [name for name in factors if factors[name].assignment == "between"]
        self.blocks = {block.name: block for block in blocks}
        self._keys = {block.name: f"blocks[{n}]" for n, block in enumerate(blocks, start=1)}
        self._check_sizes()
        self._grids = {block.name: dict(self._word_block(block)) for block in blocks}

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """The cells that are analysed, by block, then item, then levels."""
        by_item: dict[tuple[str, str], list[Cell]] = {}
        for block in self.analysed:
            for cell in self.cells_of(block):
                by_item.setdefault((block.name, cell.item), []).append(cell)
        return tuple(cell for cells in by_item.values() for cell in cells)

    @cached_property
    def groups(self) -> list[dict[str, str]]:
        """The combinations of between levels."""
        return self.combinations(self.between)

    @cached_property
    def analysed(self) -> list[Block]:
        return [block for block in self.blocks.values() if block.is_analysed]

    @property
    def n_trials(self) -> int:
        """Each participant's rows in `trials.csv`."""
        return sum(map(self.trials_in, self.analysed))

    def trials_in(self, block: Block) -> int:
        return block.trials or len(block.items) or 1

    def combinations(self, factors: Sequence[str]) -> list[dict[str, str]]:
        """Every combination of these factors' levels. The last factor changes fastest."""
        names = product(*(self.factors[factor].levels for factor in factors))
        return [dict(zip(factors, levels, strict=True)) for levels in names]

    def grid(self, block: Block, between: Levels) -> list[list[Cell]]:
        """The block's cells for someone at those levels, as [item][combination of its factors]."""
        return self._grids[block.name][
            tuple(between[name] for name in self._between_of[block.name])
        ]

    def cells_of(self, block: Block) -> Iterator[Cell]:
        return (cell for grid in self._grids[block.name].values() for row in grid for cell in row)

    def cell(self, trial: Trial) -> Cell:
        return self._by_key[trial.block, trial.item, frozenset(trial.levels.items())]

    def overlaps(self, other: "Timeline") -> bool:
        """Whether someone who took `other` may have met one of these trials."""
        seen = {tuple(filter(None, cell.texts)) for cell in other.cells}
        return any(tuple(filter(None, cell.texts)) in seen for cell in self.cells)

    @cached_property
    def _by_key(self) -> dict[tuple[str, str, frozenset[tuple[str, str]]], Cell]:
        return {
            (name, cell.item, frozenset(cell.levels.items())): cell
            for name, block in self.blocks.items()
            for cell in self.cells_of(block)
        }

    @cached_property
    def _between_of(self) -> dict[str, list[str]]:
        """Practice, and a block without items, vary only by the between factors that they quote."""
        return {
            name: [
                factor
                for factor in self.between
                if block.is_analysed
                or any(self._quoted(block) & {*level} for level in self._levels([factor]))
            ]
            for name, block in self.blocks.items()
        }

    def _levels(self, factors: Iterable[str]) -> Iterator[Mapping[str, str]]:
        return (level for factor in factors for level in self.factors[factor].levels.values())

    def _quoted(self, block: Block) -> set[str]:
        texts = [text for level in self._levels(block.factors) for text in level.values()]
        return {
            *PLACEHOLDER.findall(" ".join([*texts, *block.templates.values(), block.item_label]))
        }

    def _check_sizes(self) -> None:
        within = [name for name in self.factors if name not in self.between]
        n_cells = 0
        for block in self.blocks.values():
            key, n_items = self._keys[block.name], len(block.items) or 1
            if unknown := [name for name in block.factors if name not in within]:
                found = f"has {unknown[0]!r}, which is not a within factor."
                raise Problem(f"{key}.factors", f"{found} {suggest(unknown[0], within)}")
            if self.trials_in(block) > n_items:
                raise Problem(f"{key}.trials", f"is above the {n_items} items. Lower it.")
            factors = [*self.between, *block.factors]
            n_cells += n_items * prod(len(self.factors[name].levels) for name in factors)
        if self.n_trials > MAX_TRIALS:
            found = f"make {self.n_trials} trials, and the most is {MAX_TRIALS}."
            raise Problem("blocks", f"{found} Give each person fewer items, with trials.")
        if n_cells > MAX_CELLS:
            found = f"make {n_cells:,} combinations of item and levels."
            raise Problem("blocks", f"{found} The most is {MAX_CELLS:,}: use fewer of either.")

    def _word_block(self, block: Block) -> Iterator[tuple[tuple[str, ...], list[list[Cell]]]]:
        within, quoted = self.combinations(block.factors), self._quoted(block)
        for between in self.combinations(self._between_of[block.name]):
            grid = []
            for item in block.items or [{}]:
                source = f"item {item['name']!r}" if item else f"block {block.name!r}"
                fields = self._with_levels(item, between, source, needed=quoted)
                grid.append([self._word(block, between, each, fields, source) for each in within])
            yield tuple(between.values()), grid

    def _word(
        self, block: Block, between: Levels, within: Levels, fields: Mapping[str, str], source: str
    ) -> Cell:
        key = self._keys[block.name]
        fields = self._with_levels(fields, within, source)
        for setting, text in block.templates.items():
            fill(text, fields, key=f"{key}.{setting}", source=source)
        label = block.item_label if block.items else ""
        item = fill(label, fields, key=f"{key}.item_label", source=source)
        return Cell(block, item, {**between, **within}, fields)

    def _with_levels(
        self, fields: Mapping[str, str], levels: Levels, source: str, needed: set[str] | None = None
    ) -> Mapping[str, str]:
        """With `needed`, any other field may be for another block's items, and so be left out."""
        for factor, level in levels.items():
            added = dict(fields)
            for name, text in self.factors[factor].levels[level].items():
                key = f"factors.{factor}.levels.{level}.{name}"
                try:
                    added[name] = fill(text, fields, key=key, source=source)
                except Problem:
                    if needed is None or name in needed:
                        raise
            fields = added
        return fields
