"""`power`, against lmerTest and against the first release.

A simulation has 60 participants, and is timed on one processor. Ours draws their answers from the
sampling model and runs every planned test, 25 times. lmerTest draws from the fitted mixed model and
fits the same mixed models: one model 12 times, or exp3's eleven twice.

The command is `hunchlab power STUDY --participants 30,60,120`, timed once by the clock, on every
core and with its start-up. It has the default 400 simulations, or 100 for exp3. Start-up is the
same command for exp1 with one simulation: the imports and the figure. It limits the gain most where
simulations are cheapest, as in exp2. The powers are compared by Fisher's exact test, with
Bonferroni's correction over the tests and sizes that both report.

The release had no templates and no `--target`. A template's row is the mean of 25 simulations. The
outcomes of balance-beam and conjunction have two values, so they fit a logistic mixed model.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.stats import fisher_exact
from threadpoolctl import threadpool_limits

import hunchlab
from benchmarks.lmertest import lmertest
from benchmarks.released import released_environment
from benchmarks.results import Finished, Row, figure, run_hunchlab, table
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.power import BATCH
from hunchlab.analysis.simulation.rejections import KEYS, Asked, simulate_tests
from hunchlab.analysis.stats.planned import run_tests
from hunchlab.experiments.loading import study_templates
from hunchlab.experiments.study import Study

SIMULATIONS = {"exp1": 400, "exp2": 400, "exp3": 100, "exp4": 400}


def simulation_ms(study: Study) -> float:
    simulate_tests(study, Asked(), 60, range(1), 0)
    start = time.process_time()
    simulate_tests(study, Asked(), 60, range(BATCH), 1)
    return 1000 * (time.process_time() - start) / BATCH


def against_lmertest(name: str) -> Row:
    study = hunchlab.load_study(name)
    dataset = make_dataset(hunchlab.simulate(study, 60), study)
    tests = run_tests(dataset)
    formulas = [str(fit.formula) for fit in (tests.mixed, *tests.moderated.values()) if fit]
    compared = {(r.analysis, f"ML {model}") for r in tests.ratios for model in (r.full, r.reduced)}
    formulas += [formula for _, formula in sorted(compared)]
    ours = simulation_ms(study)
    peer = 1000 * lmertest("simulate", dataset.answers, *formulas)[0]
    detail = f"{figure(ours)} ms against {figure(peer)}"
    name = f"{name}, one simulation: times as fast as lmerTest"
    return Row(name, peer / ours, "×", at_least=10, detail=detail)


def power(name: str, env: dict[str, str], folder: Path, *options: object) -> Finished:
    sizes = "--participants", "30,60,120"
    return run_hunchlab("power", name, *sizes, *options, "--out", folder, env=env)


def start_up(sides: list[dict[str, str]], folder: Path) -> Row:
    """The first run of each side compiles its samplers, and is not counted."""
    options = "--simulations", 1, "--jobs", min(os.cpu_count() or 1, 3)
    ours, peer = ([power("exp1", env, folder, *options) for _ in range(2)][1] for env in sides)
    return Row("Start-up", ours.wall, "s", detail=f"the release: {figure(peer.wall)} s")


def against_release(name: str, sides: list[dict[str, str]], folder: Path) -> Iterator[Row]:
    count, runs, powers = SIMULATIONS[name], [], []
    for env in sides:
        runs.append(power(name, env, folder, "--simulations", count))
        powers.append(pd.read_csv(folder / "power.csv", index_col=KEYS)["power"])
    ours, peer = runs
    detail = f"{figure(ours.wall)} s against {figure(peer.wall)}"
    label = f"`power {name}`: times as fast as the release"
    yield Row(label, peer.wall / ours.wall, "×", at_least=5, detail=detail)
    both = pd.concat(powers, axis=1, join="inner")
    hits = (both * count).round().astype(int).to_numpy()
    p = min(1, len(hits) * min(fisher_exact([each, count - each]).pvalue for each in hits))
    detail = (
        f"{len(hits)} powers, which differ by at most {both.diff(axis=1).abs().max().max():.3f}"
    )
    label = f"`power {name}`: corrected p for a difference in power"
    yield Row(label, p, at_least=0.01, detail=detail)


def search(folder: Path) -> Row:
    options = "--target", 0.8, "--hypothesis", "typical > packed", "--test", "t-test"
    wall = run_hunchlab("power", "exp1", *options, "--out", folder).wall
    tried = pd.read_csv(folder / "power.csv").groupby("participants")["simulations"].max()
    detail = f"{len(tried)} sizes, and {tried.sum():,} simulations"
    return Row("`power exp1 --target 0.8`, for one hypothesis's t-test", wall, "s", detail=detail)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        rows = list(map(against_lmertest, SIMULATIONS))
        sides = [dict(os.environ), released_environment(folder := Path(name))]
        rows.append(start_up(sides, folder))
        rows += [row for study in SIMULATIONS for row in against_release(study, sides, folder)]
        rows.append(search(folder))
        for template in sorted(study_templates().keys() - SIMULATIONS):
            study = hunchlab.load_study(study_templates()[template])
            detail = f"{study.timeline.n_trials} trials each"
            label = f"Template {template}, one simulation"
            rows.append(Row(label, simulation_ms(study), "ms", detail=detail))
    return rows


if __name__ == "__main__":
    print(table(measure()))
