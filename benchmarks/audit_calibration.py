"""Whether cross-validation finds the model that made the data, and rejects noise.

Each data set is 120 simulated participants of exp1, at its k = 6 and N = 230. The comparison's pick
is whichever of local MCMC, exact Bayes, importance sampling, the condition means and the grand mean
best predicts the held-out participants' judgments. Shuffling assigns one data set's judgments to
its trials at random. The count for shuffled data is the strictest one: any of the three models
clearly beating the grand mean on any held-out judgments, which is only one condition of being
endorsed.
"""

import numpy as np

import hunchlab
from benchmarks.results import Row, table
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.modeling.cross_validation import compare
from hunchlab.analysis.study_model import with_model
from hunchlab.model.scenes.sampler import RIVALS

N_DATA_SETS = 100
N_PARTICIPANTS = 120


def comparisons(study, sampler, n_data_sets, *, shuffled=False):
    """The comparison on each data set that `sampler` makes."""
    source = with_model(study, sampler=sampler)
    for seed in range(n_data_sets):
        trials = hunchlab.simulate(source, N_PARTICIPANTS, seed=seed)
        if shuffled:
            order = np.random.default_rng(seed).permutation(len(trials))
            trials["judgment"] = trials["judgment"].array[order]
        yield compare(make_dataset(trials, study), exact_only=False, seed=seed)


def beats_the_grand_mean(result):
    rows = result.table[result.table["model"].isin(RIVALS) & (result.table["score"] == "judgments")]
    return rows["beats_grand_mean"].any()


def endorses(result, model):
    return result.table["endorsed"][result.table["model"] == model].all()


def measure():
    study, rows, of = hunchlab.load_study("exp1"), [], f"of {N_DATA_SETS}"
    for sampler in RIVALS:
        found = list(comparisons(study, sampler, N_DATA_SETS))
        picked = sum(result.best == sampler for result in found)
        detail = f"endorsed in {sum(endorses(result, sampler) for result in found)}"
        rows.append(Row(f"Made by {sampler}: picked", picked, of, at_least=90, detail=detail))
    for sampler in RIVALS:
        found = comparisons(study, sampler, N_DATA_SETS, shuffled=True)
        false = sum(map(beats_the_grand_mean, found))
        rows.append(
            Row(f"Made by {sampler}, shuffled: a model beats the grand mean", false, of, at_most=10)
        )
    return rows


if __name__ == "__main__":
    print(table(measure()))
