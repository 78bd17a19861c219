"""How often the tests of factorial designs reject at p < .05 when there is no true effect.

Each design is simulated 1,000 times (seeds 0 to 999), with 20 to 36 participants and 12 to 20
items. Every mean is 50. The residual SD is 8; participants have an SD of 6, items one of 5, and
each participant's view of each item one of 4. Each participant has a further effect, with an SD of
4, at each level of each factor and in each cell. So has each item where the default mixed model is
tested, but not for the t-tests on participants' means, which do not allow for that.

A row gives the highest rate among its tests, before any correction, and the detail gives each. The
standard error of a rate near 5% is 0.7 points. A test that could not be run counts as a rejection.
"""

from collections.abc import Iterator

import pandas as pd

from benchmarks.results import Row, table
from harness.factorial import DESIGNS, p_values

SIMULATIONS = 1_000
MOST = 6.5
MEASURED = ("2 x 2 within", "2 between x 3 within", "10 conditions")


def design_rows(name: str) -> Iterator[Row]:
    tests = pd.concat(p_values(DESIGNS[name], seed) for seed in range(SIMULATIONS))
    for kind, of_kind in tests.groupby("kind", sort=False):
        rates = 100 * (of_kind["p"].fillna(0) < 0.05).groupby(of_kind["term"], sort=False).mean()
        detail = "; ".join(f"{term} {rate:.1f}" for term, rate in rates.items())
        if untested := of_kind["p"].isna().sum():
            detail += f"; {untested} tests could not be run"
        yield Row(f"{name}: {kind}", rates.max(), "%", at_most=MOST, detail=detail)


def measure() -> list[Row]:
    return [row for name in MEASURED for row in design_rows(name)]


if __name__ == "__main__":
    print(table(measure()))
