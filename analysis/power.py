"""`power`: how often each planned test rejects, over simulations of the study's real design."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.data.reading import Data
from hunchlab.analysis.simulation.pilot import estimate_simulation
from hunchlab.analysis.simulation.simulator import choose_source, simulate
from hunchlab.analysis.stats.likelihood_ratio import ratios_table
from hunchlab.analysis.stats.mixed import INTERCEPT
from hunchlab.analysis.stats.planned import run_tests
from hunchlab.analysis.study_model import describe_model, load_study
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.progress import Progress, no_progress

ALPHA = 0.05
MAX_PARTICIPANTS = 100_000
MAX_SIMULATIONS = 100_000
BATCH = 10
# A process takes about as long to start as this many simulations take to run.
SIMULATIONS_PER_PROCESS = 50
SCHEDULER_WAIT_S = 10
KEYS = ["participants", "test", "analysis", "term"]


def power(
    study: Study | str | Path,
    participants: int | Iterable[int],
    *,
    simulations: int = 400,
    out: str | Path | None = None,
    seed: int = 0,
    pilot: Data | None = None,
    hidden: int | None = None,
    samples: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Power at α = .05, its Monte Carlo error and the cost, for each sample size and test.

    Judgments come from the `pilot`'s estimates, or else as in `simulate`. A test that cannot be
    run counts as not rejecting. The result is the same for any `jobs` or Dask `scheduler`.
    """
    sizes = sorted(set(participants if isinstance(participants, Iterable) else [participants]))
    _check_limits(sizes, simulations)
    study = _with_source(load_study(study), pilot, hidden, samples)
    batches = [
        (size, range(start, min(start + BATCH, simulations)))
        for size in sizes
        for start in range(0, simulations, BATCH)
    ]
    outcomes = []
    with _workers(jobs, scheduler, total=len(sizes) * simulations) as run:
        for outcome in run(joblib.delayed(_run_batch)(study, *b, seed) for b in batches):
            outcomes.append(outcome)
            progress(len(outcomes), len(batches))
    table = _summarise(pd.concat(outcomes), simulations).assign(
        currency=study.pay.currency,
        source=_describe_source(study, from_pilot=pilot is not None),
        seed=seed,
    )
    if out is not None:
        # Imported here, so that worker processes do not load Matplotlib.
        from hunchlab.analysis.report.plots.power_figure import draw_power
        from hunchlab.analysis.report.plots.style import save_figure

        save_figure(draw_power(table), Path(out), "power", simulated=True)
        table.to_csv(Path(out) / "power.csv", index=False)
    return table


def _describe_source(study: Study, *, from_pilot: bool) -> str:
    """The assumptions behind a study's simulated judgments, in a line."""
    stated = study.simulation
    if study.model is not None and not stated.means:
        return f"the model, with {describe_model(study)}, and no differences between people"
    means = ", ".join(f"{name} {mean:.3g}" for name, mean in stated.means.items())
    sds = ", ".join(f"{name} {round(sd, 2):.3g}" for name, sd in stated if name.endswith("_sd"))
    origin = "the pilot’s" if from_pilot else "the stated"
    return f"{origin} means {means}; {sds}{'; same_items' * stated.same_items}"


def _check_limits(sizes: Sequence[int], simulations: int) -> None:
    if not sizes or sizes[0] < 2 or sizes[-1] > MAX_PARTICIPANTS:
        raise HunchlabError(f"Give participants as sizes from 2 to {MAX_PARTICIPANTS:,}.")
    if not 1 <= simulations <= MAX_SIMULATIONS:
        raise HunchlabError(f"Give simulations as a number from 1 to {MAX_SIMULATIONS:,}.")


def _with_source(
    study: Study, pilot: Data | None, hidden: int | None, samples: int | None
) -> Study:
    if pilot is not None:
        if hidden is not None or samples is not None:
            raise HunchlabError("A pilot replaces the model. Give it, or hidden and samples.")
        return study.revised(simulation=estimate_simulation(study, pilot))
    study = choose_source(study, hidden=hidden, samples=samples)
    if study.model is None and not study.simulation.means:
        means = ", ".join(f"{name} = 50" for name in study.condition_names)
        raise HunchlabError(
            f"{study.name} does not say what effect to expect. Give a pilot's trials, or add "
            f"[simulation] with means = {{ {means} }} and change those numbers."
        )
    return study


@contextmanager
def _workers(jobs: int | None, scheduler: str | None, *, total: int) -> Iterator[joblib.Parallel]:
    if scheduler is None:
        useful = max(1, min(joblib.cpu_count(), total // SIMULATIONS_PER_PROCESS))
        yield joblib.Parallel(jobs or useful, return_as="generator")
        return
    try:
        from distributed import Client
    except ImportError:
        raise HunchlabError("A scheduler needs Dask. Install Hunchlab's [cluster] extra.") from None
    try:
        client = Client(scheduler, timeout=SCHEDULER_WAIT_S)
    except (OSError, ValueError) as error:
        raise HunchlabError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield joblib.Parallel(jobs or -1, return_as="generator")


def _run_batch(study: Study, size: int, numbers: range, seed: int) -> pd.DataFrame:
    """A row for each simulation and test. Each simulation's seed depends only on its place."""
    rows = []
    for number in numbers:
        own_seed = int(np.random.SeedSequence([seed, size, number]).generate_state(1, "uint64")[0])
        trials = simulate(study, size, seed=own_seed)
        cost_cents = size * study.pay.base_cents + int(trials["bonus_cents"].sum())
        tests = run_tests(make_dataset(trials, study))
        tables = [("t-test", tests.ttests), *(("mixed model", t) for t in tests.mixed_tables())]
        if tests.ratios:  # Likelihood-ratio tests are not adjusted.
            tables.append(("likelihood ratio", ratios_table(tests.ratios).eval("p_holm = p")))
        rows += [
            (size, test, analysis, term, p, p_holm, cost_cents)
            for test, table in tables
            for analysis, term, p, p_holm in zip(
                table["analysis"], table["term"], table["p"], table["p_holm"], strict=True
            )
            if term != INTERCEPT
        ]
    if not rows:
        raise HunchlabError(
            f"{study.name} plans no test. Give it two conditions and analysis.tests."
        )
    return pd.DataFrame(rows, columns=[*KEYS, "p", "p_holm", "cost_cents"])


def _summarise(outcomes: pd.DataFrame, simulations: int) -> pd.DataFrame:
    # Imported here, so that worker processes do not load it.
    from statsmodels.stats.proportion import proportion_confint

    groups = outcomes.assign(
        rejected=outcomes["p"] < ALPHA, after_holm=outcomes["p_holm"] < ALPHA
    ).groupby(KEYS, sort=False)
    hits = groups["rejected"].sum()
    share = hits / simulations
    # Clopper and Pearson's interval, which keeps its width at a power of 0 or 1.
    ci_low, ci_high = proportion_confint(hits, simulations, method="beta")
    table = pd.DataFrame(
        {
            "power": share,
            "se": np.sqrt(share * (1 - share) / simulations),
            "ci_low": ci_low,
            "ci_high": ci_high,
            "power_holm": groups["after_holm"].sum() / simulations,
            "simulations": simulations,
            "untestable": simulations - groups["p"].count(),
            "cost_cents": groups["cost_cents"].mean().round().astype(int),
        }
    )
    return table.reset_index()
