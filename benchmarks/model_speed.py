"""The scene model's sampler, exact grid and fit, in CPU time on one thread (best of several).

The three samplers draw the same judgments: the typical question about a table in Experiment 1, with
6 hidden objects and 230 samples, start states included. Each must agree with the exact value. The
NumPy one steps all chains at once, at the best of three batch sizes. The compiled one steps many
chains with each vector instruction, so its lead depends on the processor's vector width: on one
with AVX2 only, it is 69 times plain Python, which misses the target.

The exact grid is Experiment 1's 36 questions, for k from 1 to 10 and N up to 1,000. Against it, the
compiled sampler runs just enough judgments for a standard error of 0.005 at every N, counted for
each question and k from a pilot run. It is spared the work of recording them before the last N.

The larger vocabulary splits each object into ten. Memory is the peak that `tracemalloc` sees.
Commands are timed by the clock, as new processes, with the samplers already compiled.
"""

import random
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import hunchlab
from benchmarks.results import Row, table
from hunchlab.analysis.modeling.predictions import GRIDS, prediction_grid
from hunchlab.analysis.overlay import fit_model
from hunchlab.analysis.study_model import model_of, stimuli_of, with_model
from hunchlab.model.chains import expected_judgments, sample_judgments
from hunchlab.model.scenes.space import SIMULATED
from hunchlab.model.scenes.topics import SceneModel, shipped_scene_model

STUDY = hunchlab.load_study("exp1")
ITEMS = list(model_of(STUDY).queries(stimuli_of(STUDY)))
STANDARD_ERROR = 0.005


def cpu_seconds(work, runs=5):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(runs))


def python_sampler(space, examples, n_samples, n_judgments):
    target, focal = space.target.tolist(), space.focal_examples.tolist()
    objects, hidden, uniform = range(len(target) - 1), space.hidden, random.Random(0).random
    prior, n_objects = list(accumulate(space.example_prior[:-1].tolist())), len(objects)
    choices, judgments = random.Random(1).choices, []
    for _ in range(n_judgments):
        hits = 0
        for chain, example in enumerate(examples):
            state = [example, *choices(objects, cum_weights=prior, k=hidden - 1)]
            n_focal = sum(focal[held] for held in state)
            hits += n_focal > 0
            for _ in range(chain + len(examples), n_samples, len(examples)):
                slot, new = int(uniform() * hidden), int(uniform() * n_objects)
                if uniform() * target[state[slot]] < target[new]:
                    n_focal += focal[new] - focal[state[slot]]
                    state[slot] = new
                hits += n_focal > 0
        judgments.append(hits / n_samples)
    return np.array(judgments)


def numpy_sampler(space, examples, n_samples, n_judgments):
    rng, target, hidden = np.random.default_rng(0), space.target, space.hidden
    focal, hits = space.focal_examples.astype(np.int8), np.zeros(n_judgments, np.int32)
    firsts = np.arange(n_judgments) * hidden
    for chain, example in enumerate(examples):
        state = rng.choice(len(target), n_judgments * hidden, p=space.example_prior)
        state[firsts] = example
        held, flags = target[state], focal[state]
        n_focal = flags.reshape(-1, hidden).sum(axis=1, dtype=np.int8)
        hits += n_focal > 0
        for _ in range(chain + len(examples), n_samples, len(examples)):
            slots = firsts + rng.integers(hidden, size=n_judgments)
            new = rng.integers(len(target) - 1, size=n_judgments)
            moved = np.flatnonzero(rng.random(n_judgments) * held.take(slots) < target.take(new))
            slots, new = slots[moved], new[moved]
            n_focal[moved] += focal[new] - flags[slots]
            held[slots], flags[slots] = target[new], focal[new]
            hits += n_focal > 0
    return hits / n_samples


def sampler_rows():
    item = next(item for item in ITEMS if item.stimuli[0].item == "table")
    space, query, n_samples = item.space, item.queries[STUDY.condition_names.index("typical")], 230
    exact = expected_judgments(space, [query], n_samples).mean[0, -1]

    def compiled(space, _, n_samples, n_judgments):
        rng = np.random.default_rng(0)
        return sample_judgments(space, query, [n_samples], n_judgments, rng, threads=1)

    def speed(sampler, n_judgments):
        work = partial(sampler, space, query.examples, n_samples, n_judgments)
        judgments = work()
        if abs(judgments.mean() - exact) > 4 * judgments.std() / np.sqrt(n_judgments):
            raise RuntimeError(f"{sampler.__name__} disagrees with the exact value.")
        return n_judgments * n_samples / cpu_seconds(work) / 1e6

    ours, plain = speed(compiled, 200_000), speed(python_sampler, 3_000)
    vectorised = max(speed(numpy_sampler, batch) for batch in (2_000, 10_000, 50_000))
    return [
        Row("Compiled sampler", ours, "million samples/s"),
        Row("against plain Python", ours / plain, "×", 100, detail=f"{plain:.2f} million/s"),
        Row("against NumPy", ours / vectorised, "×", 3, detail=f"{vectorised:.0f} million/s"),
    ]


def clear_caches():
    GRIDS.clear()
    SIMULATED.clear()


def fresh_grid(study=STUDY, max_samples=1_000):
    clear_caches()
    return prediction_grid(study, {"hidden": range(1, 11), "samples": range(1, max_samples + 1)})


def grid_rows():
    rng, runs = np.random.default_rng(0), []
    for item in ITEMS:
        for hidden in range(1, 11):
            space = replace(item.space, hidden=hidden)
            for query in item.queries:
                pilot = sample_judgments(space, query, range(1, 1_001), 500, rng)
                needed = int(np.ceil(pilot.var(axis=0).max() / STANDARD_ERROR**2))
                runs.append((space, query, [1_000], needed, rng))
    sampled = cpu_seconds(lambda: [sample_judgments(*run, threads=1) for run in runs], runs=2)
    exact, millions = cpu_seconds(fresh_grid, runs=20), sum(run[3] for run in runs) / 1_000
    detail = f"{millions:,.0f} million samples in {sampled:.2f} s"
    return [
        Row("Exact grid", 1_000 * exact, "ms"),
        Row("against the compiled sampler", sampled / exact, "×", 40, detail=detail),
    ]


def fit_rows():
    for participants in (60, 1_000):
        trials = hunchlab.simulate(STUDY, participants)

        def fit(n_draws, trials=trials):
            clear_caches()
            fit_model(trials, STUDY, n_draws=n_draws)

        single, booted = (cpu_seconds(partial(fit, n_draws), 10) for n_draws in (0, 2_000))
        yield Row(
            f"Fit with 2,000 bootstrap draws, {participants:,} participants",
            booted / single,
            "single fits",
            at_most=5,
            detail=f"{1_000 * booted:.0f} ms against {1_000 * single:.0f} ms, both from scratch",
        )


def peak_bytes(work):
    clear_caches()
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scaling_rows(folder):
    small = shipped_scene_model()
    split = np.random.default_rng(0).dirichlet(np.ones(10), len(small.objects)).ravel()
    names = tuple(f"{name}{suffix or ''}" for name in small.objects for suffix in range(10))
    counts = (small.counts - small.smoothing).repeat(10, axis=1) * split + small.smoothing
    SceneModel(names, counts, small.smoothing).save(folder / "large.npz")
    large = with_model(STUDY, scenes=str(folder / "large.npz"))
    growth = cpu_seconds(partial(fresh_grid, large)) / cpu_seconds(fresh_grid, runs=20)
    yield Row("Ten times the vocabulary", growth, "× the time", at_most=12)
    sizes = (1_000, 10_000, 100_000)
    works = [partial(fresh_grid, STUDY, size) for size in sizes]
    seconds, peaks = [cpu_seconds(w) for w in works], [peak_bytes(w) for w in works]
    for i in (1, 2):
        name, time_ratio = f"N from {sizes[i - 1]:,} to {sizes[i]:,}", seconds[i] / seconds[i - 1]
        yield Row(name, time_ratio, "× the time", at_most=40, detail=f"{seconds[i]:.2f} s")
        megabytes = f"{peaks[i] / 1e6:.0f} MB"
        yield Row(name, peaks[i] / peaks[i - 1], "× the memory", at_most=12, detail=megabytes)


def command_rows(folder):
    for arguments in (
        "predict exp1",
        "simulate exp4 --participants 60 --out trials.csv",
        "simulate exp4 --participants 100000 --out trials.csv",
        "effects --out effects",
    ):
        command, seconds = [sys.executable, "-m", "hunchlab", *arguments.split()], []
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - start)
        yield Row(f"`hunchlab {arguments}`", min(seconds), "s")


def measure() -> list[Row]:
    with threadpool_limits(1), TemporaryDirectory() as name:
        rows = [*sampler_rows(), *grid_rows(), *fit_rows(), *scaling_rows(Path(name))]
        return [*rows, *command_rows(name)]


if __name__ == "__main__":
    print(table(measure()))
