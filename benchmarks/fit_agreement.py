"""Whether `fit` reaches the reference optima from scratch.

These are on the real data of Zhu, Sanborn and Chater (2020), Experiment 1, from the folder that
`HUNCHLAB_REFERENCE_DATA` names: Huang, Busemeyer, Ebelt and Pothos's 118 fits of the sequential
sampler, and 354 fits of three models to means by SciPy's `least_squares` from four starts. The
search's starts were chosen with these fits in view, so other data may fare a little worse.
"""

import os
from pathlib import Path

from benchmarks.results import Row, table
from harness import events


def measure() -> list[Row]:
    folder = Path(os.environ["HUNCHLAB_REFERENCE_DATA"])
    excess, ratios = events.excess_deviances(folder), events.squared_error_ratios(folder)
    detail = f"worst {excess.max():.2f}; {(excess < -0.1).sum()} are better by more than 0.1"
    return [
        Row("Deviances at most 0.1 worse", 100 * (excess <= 0.1).mean(), "%", 98, detail=detail),
        Row("Largest excess of a squared error", 100 * (ratios.max() - 1), "%", at_most=0.1),
    ]


if __name__ == "__main__":
    print(table(measure()))
