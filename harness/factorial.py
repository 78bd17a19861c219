"""Made-up judgments in factorial designs, whose effects are zero but vary by person and item."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.stats.planned import run_tests
from hunchlab.experiments.schema.analysis import Plan


@dataclass(frozen=True)
class Design:
    """Numbers of levels, by factor. Items rotate over `within` cells, and meet all `crossed`."""

    participants: int
    items: int
    within: dict = field(default_factory=dict)
    between: dict = field(default_factory=dict)
    crossed: dict = field(default_factory=dict)
    repeats: int = 1

    @property
    def factors(self):
        return [*self.between, *self.within, *self.crossed]

    @property
    def others(self):
        return [name for name in self.factors if name != "condition"]

    @cached_property
    def trials(self):
        groups, rotating, crossed = (
            list(product(*([f"{name[0]}{n}" for n in range(size)] for name, size in kind.items())))
            for kind in (self.between, self.within, self.crossed)
        )
        rows = [
            (
                f"p{person:03}",
                f"i{item:03}",
                *groups[person % len(groups)],
                *rotating[(person // len(groups) + item) % len(rotating)],
                *cell,
            )
            for person, item, cell in product(range(self.participants), range(self.items), crossed)
        ]
        return pd.DataFrame(rows * self.repeats, columns=["participant", "item", *self.factors])

    @cached_property
    def units(self):
        """For each source of variance, named by its columns, each trial's unit."""
        subsets = [each for size in (1, 2, 3) for each in combinations(self.factors, size)]
        sources = [("participant",), ("item",), ("participant", "item")]
        sources += [(group, *each) for group in ("participant", "item") for each in subsets]
        return {each: self.trials.groupby([*each]).ngroup().to_numpy() for each in sources}


DESIGNS = {
    "2 x 2 within": Design(32, 16, within={"condition": 2, "frame": 2}),
    "2 between x 3 within": Design(36, 12, within={"condition": 3}, between={"frame": 2}),
    "2 x 3 within": Design(24, 12, within={"condition": 3, "frame": 2}),
    "10 conditions": Design(20, 20, within={"condition": 10}),
    "2 between x 2 crossed, twice": Design(
        20, 10, crossed={"condition": 2}, between={"frame": 2}, repeats=2
    ),
}


def null_factorial(design, seed, *, person_slope_sd=4, item_slope_sd=4):
    """The residual SD is 8. People have an SD of 6, items one of 5, and their pairs one of 4."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, so R's stored answers stay valid.
    sds = {("participant",): 6, ("item",): 5, ("participant", "item"): 4}
    slope_sds = {"participant": person_slope_sd, "item": item_slope_sd}
    judgment = 50 + 8 * rng.randn(len(design.trials))
    for columns, unit in design.units.items():
        judgment += sds.get(columns, slope_sds[columns[0]]) * rng.randn(unit.max() + 1)[unit]
    return design.trials.assign(judgment=judgment.round().clip(0, 100))


def random_unbalanced(seed):
    """A design of one to three factors, each of any kind, and its trials with a fifth missing."""
    rng = np.random.RandomState(seed)
    kinds = {"within": {}, "between": {}, "crossed": {}}
    names = ["condition", "frame", "load"][: rng.choice([1, 2, 3], p=[0.15, 0.65, 0.2])]
    for name in names:
        sizes = {1: [3, 6], 2: [2, 2, 3], 3: [2]}[len(names)]
        kinds[rng.choice(list(kinds), p=[0.5, 0.35, 0.15])][name] = rng.choice(sizes)
    design = Design(rng.randint(24, 41), rng.randint(8, 15), **kinds)
    trials = null_factorial(design, seed)
    return design, trials[rng.rand(len(trials)) > 0.2]


def p_values(design, seed):
    """The `kind`, `term` and `p` of the tests. The t-tests' data have no effects by item."""

    def tests(test, **spread):
        plan = Plan(tests=[test], factors=design.others)
        return run_tests(make_dataset(null_factorial(design, seed, **spread), plan=plan))

    model = tests("mixed_model")
    contrasts = model.margins.contrasts()
    contrasts["term"] = (contrasts["level"] + " at " + contrasts["held"]).str.removesuffix(" at ")
    tables = {
        "F tests": model.anova,
        "differences of marginal means": contrasts,
        "t-tests": tests("contrasts", item_slope_sd=0).ttests,
    }
    return pd.concat(table[["term", "p"]].assign(kind=kind) for kind, table in tables.items())
