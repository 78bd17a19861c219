"""The cost of the robustness audit, against one `analyze` of the same data.

The data are 60 simulated participants of exp1. Times are processor times on one thread, within one
process whose libraries are loaded and whose samplers are compiled. `analyze` writes its report, and
is not charged for starting Python, which makes the ratios stricter than a user would see.
Predictions are forgotten before each `analyze` and each single specification. The whole audit
shares predictions between specifications, as it does in use. The refit is to a simulated corpus of
2,000 scenes drawn from the shipped model; its time grows with the number of scenes.
"""

import os
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import hunchlab
from benchmarks.model_speed import clear_caches
from benchmarks.results import Row, figure, table
from hunchlab.analysis.data.dataset import make_dataset
from hunchlab.analysis.modeling.cross_validation import compare
from hunchlab.analysis.multiverse.refits import Subject, refit_all
from hunchlab.analysis.multiverse.specifications import OtherFile, own_specification, specifications
from hunchlab.analysis.papers.scene_variants import Recipe, refit_scenes
from hunchlab.analysis.study_model import with_model
from hunchlab.model.scenes.topics import shipped_scene_model


def simulated_corpus(study, n_scenes):
    """Scenes of one topic each. Every cue of `study` is in some, so that all can be predicted."""
    model, rng = shipped_scene_model(), np.random.default_rng(0)
    chances = model.counts / model.counts.sum(axis=1, keepdims=True)
    topics = rng.integers(len(chances), size=n_scenes)
    rows = [
        (s, name)
        for s, t in enumerate(topics)
        for name in rng.choice(model.objects, 12, p=chances[t])
    ]
    rows += [(scene, "wall") for scene in range(0, n_scenes, 2)]
    cues = {cell.fields["cue"].split(" ", 1)[-1] for cell in study.timeline.cells}
    rows += [(scene, cue) for cue in sorted(cues) for scene in rng.integers(n_scenes, size=3)]
    return pd.DataFrame(rows, columns=["scene", "object"])


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        clear_caches()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def quietly(done, total):
    pass


def one_specification(subject, specification, repeats=1):
    return seconds(
        partial(refit_all, [subject], [specification], seed=0, progress=quietly), repeats
    )


def rows(folder):
    study = hunchlab.load_study("exp1")
    trials = hunchlab.simulate(study, 60)
    dataset = make_dataset(trials, study)
    subject = Subject.of(dataset, study, seed=0)
    analyze = seconds(lambda: hunchlab.analyze(trials, folder), repeats=4)
    yield Row("One analyze", analyze, "s")
    brief = seconds(partial(compare, dataset, exact_only=True, seed=0), repeats=3)
    yield Row("Its brief comparison, run alone", brief / analyze, "of one analyze")

    every = specifications([study], exact_only=False)
    exact = [one_specification(subject, each, 3) for each in every if each.form(study) == "exact"]
    detail = f"{figure(1000 * max(exact))} ms; the slowest of {len(exact)}"
    yield Row(
        "An exact specification", max(exact) / analyze, "of one analyze", at_most=0.2, detail=detail
    )

    for sampler, decision in (("mcmc_local", "maximise"), ("mcmc_global", "share")):
        alone = own_specification(with_model(study, sampler=sampler, decision=decision))
        hunchlab.predict(alone.apply(study), samples=1)  # Loads the compiled sampler.
        took = one_specification(subject, alone)
        name = f"A sampled specification alone: {sampler}, {decision}"
        yield Row(name, took / analyze, "of one analyze", detail=f"{figure(took)} s")

    recipe, corpus = Recipe.of(shipped_scene_model()), simulated_corpus(study, 2_000)
    refit = partial(refit_scenes, corpus, recipe, folder, seed=0, progress=quietly)
    yield Row("Refitting a scene model, once for its specifications", seconds(refit), "s")
    (path,) = folder.glob("*.npz")
    elsewhere = specifications([study], [OtherFile("scenes", "refit", path)], exact_only=True)[-1]
    took = one_specification(subject, elsewhere, 3)
    yield Row("A specification on that model", took / analyze, "of one analyze")

    for name, exact_only in (("The audit with --exact-only", True), ("The default audit", False)):
        took = seconds(partial(hunchlab.robustness, trials, folder, exact_only=exact_only))
        detail = f"{len(exact if exact_only else every)} specifications, comparison and report"
        yield Row(name, took, "s", detail=detail)


def measure():
    os.environ["NUMBA_NUM_THREADS"] = "1"  # Read when the first sampler loads.
    with TemporaryDirectory() as folder, threadpool_limits(1):
        return list(rows(Path(folder)))


if __name__ == "__main__":
    print(table(measure()))
