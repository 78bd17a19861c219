"""Whether `fit` reaches the reference optima, and how often its intervals cover the truth.

The optima are on the real data of Zhu, Sanborn and Chater (2020), Experiment 1, from the folder
that `HUNCHLAB_REFERENCE_DATA` names: Huang, Busemeyer, Ebelt and Pothos's 118 fits of the
sequential sampler, and 354 fits to means by SciPy's `least_squares`. Coverage is over 100 simulated
people for each model, in the `weather` design and at the model's default settings, so a rate has a
standard error of about 2 points.
"""

import os
from pathlib import Path

import hunchlab
from benchmarks.results import Row, table
from harness import events
from hunchlab.model.registry import MODELS

BELIEFS = dict(zip(events.BELIEFS, [0.4, 0.7, 0.2], strict=True))


def coverage(name):
    study = events.weather(name=name)
    found = hunchlab.fit(hunchlab.simulate(study, 100), study=study, models=name, folds=0).estimates
    parameter = found["parameter"].str.partition("[")[0]
    truth = parameter.map(MODELS[name]().model_dump() | BELIEFS)
    rates = 100 * truth.between(found["low"], found["high"]).groupby(parameter).mean()
    detail = ", ".join(f"{key} {rate:.0f}" for key, rate in rates.items())
    return Row(f"{name}: lowest coverage", rates.min(), "%", at_least=88, detail=detail)


def measure() -> list[Row]:
    folder = Path(os.environ["HUNCHLAB_REFERENCE_DATA"])
    excess, ratios = events.excess_deviances(folder), events.squared_error_ratios(folder)
    detail = f"worst {excess.max():.2f}; {(excess < -0.1).sum()} are better by more than 0.1"
    return [
        Row("Deviances at most 0.1 worse", 100 * (excess <= 0.1).mean(), "%", 98, detail=detail),
        Row("Largest excess of a squared error", 100 * (ratios.max() - 1), "%", at_most=0.1),
        *(coverage(name) for name, kind in MODELS.items() if kind.reads_events),
    ]


if __name__ == "__main__":
    print(table(measure()))
