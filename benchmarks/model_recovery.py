"""Whether a fit finds the parameters that simulated Experiment 1, and its intervals cover them.

Each replication has a seed of its own, and k is free. Recovery uses 1,000 participants and 20
replications. Coverage uses 60 participants, 200 replications and 2,000 bootstrap draws, so a rate
has a standard error of about 1.5 points. The difference in N is between two groups of 60 with the
same true values.
"""

from statistics import fmean

import hunchlab
from benchmarks.results import Row, table
from hunchlab.analysis.overlay import fit_model, samples_difference
from hunchlab.analysis.study_model import with_model

TRUTHS = ((6, 230), (3, 170), (2, 110))


def fits(study, participants, replications, **options):
    for seed in range(replications):
        trials = hunchlab.simulate(study, participants, seed=seed)
        yield fit_model(trials, study, seed=seed, **options)


def measure() -> list[Row]:
    rows = []
    for hidden, samples in TRUTHS:
        study = with_model(hunchlab.load_study("exp1"), hidden=hidden, samples=samples)
        large, small = list(fits(study, 1_000, 20, n_draws=0)), list(fits(study, 60, 200))
        gaps = list(map(samples_difference, small, fits(study.revised(name="twin"), 60, 200)))
        right = 100 * fmean(fit.hidden == hidden for fit in large)
        worst = 100 * max(abs(fit.samples / samples - 1) for fit in large)
        covered = 100 * fmean(fit.samples_low <= samples <= fit.samples_high for fit in small)
        spans_zero = 100 * fmean(gap.low <= 0 <= gap.high for gap in gaps)
        at = f"k = {hidden}, N = {samples}"
        rows += [
            Row(f"{at}: k recovered", right, "%", at_least=100),
            Row(f"{at}: largest error in N", worst, "%", at_most=15),
            Row(f"{at}: 95% interval covers N", covered, "%", at_least=90, at_most=99),
            Row(f"{at}: interval of the difference covers 0", spans_zero, "%", at_least=90),
        ]
    return rows


if __name__ == "__main__":
    print(table(measure()))
