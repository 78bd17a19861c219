"""One unpacking against another, where the cue decides which is typical (Dasgupta et al., 2017)."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product

from hunchlab.analysis.data.extensions import Effect, Extension, PlannedContrast, Where


class Unpackings(Extension):
    name = "unpackings"
    analyses = ("cue_sets", "unpackings", "interaction")

    @cached_property
    def cue_sets(self) -> dict[str, dict[str, str]]:
        """The condition of each unpacking in each cue set."""
        cue_sets: dict[str, dict[str, str]] = {}
        for cell in self.study.timeline.cells if self.study else ():
            if cell.labels.keys() >= {"cue_set", "condition"}:
                conditions = cue_sets.setdefault(cell.labels["cue_set"], {})
                if unpacking := cell.labels.get("unpacking"):
                    conditions[unpacking] = cell.labels["condition"]
        return cue_sets

    def lacking(self) -> str:
        return "" if self.cue_sets and "cue_set" in self.trials else "cue sets"

    def contrasts(self) -> Iterator[PlannedContrast]:
        baseline, *others = self.conditions
        for (cue_set, where), condition in product(self.subgroups().items(), others):
            effect = Effect(condition, baseline, where)
            yield PlannedContrast("cue_sets", f"{condition} in {cue_set}", effect)
        everywhere = sorted(set.intersection(*map(set, self.cue_sets.values())))
        for first, second in combinations(everywhere, 2):
            gaps = {
                cue_set: Effect(conditions[first], conditions[second], {"cue_set": cue_set})
                for cue_set, conditions in self.cue_sets.items()
            }
            for cue_set, gap in gaps.items():
                yield PlannedContrast("unpackings", f"{first} - {second} in {cue_set}", gap)
            for one, another in combinations(gaps, 2):
                term = f"{first} - {second}: {one} - {another}"
                yield PlannedContrast("interaction", term, gaps[one], gaps[another])

    def subgroups(self) -> dict[str, Where]:
        return {cue_set: {"cue_set": cue_set} for cue_set in self.cue_sets}
