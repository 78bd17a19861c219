"""Whether each event model wins by BIC on its own simulated data, in the `weather` design.

The five models are fitted to the 59 people of Zhu, Sanborn and Chater's Experiment 1, whose fitted
values then serve, in turn, for 100 simulated people per model. A model meets the target if it has
the lowest summed BIC, or is within the 95% interval of a winner that contains it. The data are
read from the folder that HUNCHLAB_REFERENCE_DATA names. docs/recovery.md has the whole table.
"""

import os
from pathlib import Path

import hunchlab
from benchmarks.results import Row, table
from harness.events import fit_zhu
from hunchlab.experiments.loading import study_templates

CONTAINED_IN = {"relative_frequency": {"noise", "bayesian_sampler"}}


def rows(recovery) -> list[Row]:
    found = []
    for name, own in recovery.confusion.groupby("true_model", sort=False):
        own = own.set_index("model")
        winner, nearest = own["bic_behind"].idxmin(), own["bic_behind"].drop(name).idxmin()
        ties = winner in CONTAINED_IN.get(name, ()) and own["ci_high"][winner] >= 0
        gap = own.loc[nearest]
        detail = f"{nearest}: {gap.bic_behind:+.1f} a person [{gap.ci_low:.1f}, {gap.ci_high:.1f}]"
        shares = ", ".join(f"{model} {share:.0%}" for model, share in own["share_best"].items())
        found += [
            Row(f"{name}: wins or ties", int(winner == name or ties), at_least=1, detail=detail),
            Row(f"{name}: best for", 100 * own["share_best"][name], "%", detail=shares),
        ]
    return found


def measure() -> list[Row]:
    people = fit_zhu(Path(os.environ["HUNCHLAB_REFERENCE_DATA"]), folds=0)
    return rows(hunchlab.recover(study_templates()["weather"], 100, like=people))


if __name__ == "__main__":
    print(table(measure()))
