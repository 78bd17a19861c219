"""The sampling model of judgments about scenes, for items that have a `cue` and a `letter`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.chains import Query, is_exact, sample_judgments
from hunchlab.model.errors import ModelError
from hunchlab.model.interface import FIT_ON, Axes, Choice, Model, Parameter, Stimulus, cross
from hunchlab.model.options import (
    MAX_HIDDEN,
    MAX_SAMPLES,
    Decision,
    Fill,
    Options,
    PackedStart,
    Sampler,
)
from hunchlab.model.parallel import in_threads
from hunchlab.model.scenes.queries import Corpus, ItemQueries, examples_of
from hunchlab.model.scenes.space import SceneSpace, expected_grid
from hunchlab.model.scenes.topics import SceneModel, load_scene_model, shipped_scene_model
from hunchlab.progress import Progress, no_progress

Hidden = Annotated[int, Field(ge=1, le=MAX_HIDDEN)]
Samples = Annotated[int, Field(ge=1, le=MAX_SAMPLES)]
Line = Annotated[str, Field(min_length=1, max_length=2_000)]
RIVALS = ("mcmc_local", "bayes", "importance")


class SceneSampler(Model):
    """docs/settings.md has each setting."""

    scale = (0, 100)
    effort = "samples"
    effect_names: ClassVar[Mapping[int, str]] = {1: "subadditivity", -1: "superadditivity"}
    titles: ClassVar[Mapping[str, str]] = {
        "mcmc_local": "local MCMC",
        "mcmc_global": "global MCMC",
        "bayes": "exact Bayes",
        "importance": "importance sampling",
    }
    choices: ClassVar[Mapping[str, Choice]] = {
        "packed_start": Choice(
            ("focal", "prior"),
            "a packed question’s chains start in the focal set, or anywhere in the prior.",
        ),
        "sampler": Choice(
            ("mcmc_local", "mcmc_global"),
            "a proposal changes one slot (mcmc_local), or redraws them all (mcmc_global).",
        ),
        "fill": Choice(
            ("prior", "posterior", "uniform"),
            "beside its example, a start state holds draws from the prior, the posterior or a "
            "uniform distribution.",
        ),
        "decision": Choice(
            ("share", "maximise"),
            "the judgment is the share of samples, or 0 or 100 by their majority (maximise).",
        ),
        "fit_on": FIT_ON,
        "scenes": Choice(
            (),
            "the model of which objects share a scene, with its topics and stop list. Other scene "
            "models are crossed with the exact specifications only.",
        ),
    }

    hidden: Hidden = 6
    samples: Samples = 230
    scenes: Line | None = None
    spellings: dict[str, Line] = Field({})
    sampler: Sampler = Options.sampler
    packed_start: PackedStart = Options.packed_start
    fill: Fill = Options.fill
    decision: Decision = Options.decision
    max_hidden: Hidden = 10
    max_samples: Samples = 1_000

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            "hidden": Parameter(1, self.max_hidden, "hidden object", "max_hidden"),
            "samples": Parameter(1, self.max_samples, "sample", "max_samples"),
        }

    @property
    def scene_model(self) -> SceneModel:
        """The one that `scenes` names, or else the one fitted to ADE20K."""
        if self.scenes is None:
            return shipped_scene_model()
        if not (path := Path(self.scenes)).is_file():
            raise ModelError(
                f"model.scenes names {path}, which does not exist. "
                "Fix the path, or make the file with `hunchlab fit-scenes`."
            )
        return _load(path, path.stat().st_mtime_ns)

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.scene_model, self.spellings)

    def queries(self, stimuli: Sequence[Stimulus]) -> Iterator[ItemQueries]:
        options = Options(self.sampler, self.packed_start, self.fill, self.decision)
        return self.corpus.queries(stimuli, self.hidden, options)

    def predict(self, stimuli: Sequence[Stimulus]) -> Floats:
        axes = {"hidden": [self.hidden], "samples": [self.samples]}
        return self.predict_grid(stimuli, axes).ravel()

    def predict_grid(
        self, stimuli: Sequence[Stimulus], axes: Axes, progress: Progress = no_progress
    ) -> Floats:
        """One pass gives every k and every N."""
        hiddens, samples = list(map(int, axes["hidden"])), np.array(axes["samples"], dtype=int)
        grid, done = np.empty((len(stimuli), len(hiddens), len(samples))), 0
        for shares in self._shares(stimuli, hiddens, samples.max()):
            shares.take(samples - 1, axis=2, out=grid[done : done + len(shares)], mode="clip")
            progress(done := done + len(shares), len(stimuli))
        return np.multiply(grid, 100, out=grid)

    def _shares(
        self, stimuli: Sequence[Stimulus], hiddens: list[int], max_samples: int
    ) -> Iterator[Floats]:
        """Exact ones an item at a time, or sampled ones a query at a time, on every core."""

        def expected(job: tuple[int, SceneSpace, list[Query]]) -> Floats:
            seed, space, queries = job
            return expected_grid(space, queries, hiddens, max_samples, seed=seed)

        items = ((seed, it.space, it.queries) for seed, it in enumerate(self.queries(stimuli)))
        if self.is_exact(stimuli):
            return map(expected, items)
        return in_threads(expected, [(s, space, [q]) for s, space, own in items for q in own])

    def simulate(
        self, stimuli: Sequence[Stimulus], asked: Integers, rng: np.random.Generator
    ) -> Floats:
        order = np.argsort(asked, axis=None, kind="stable")
        ends = np.bincount(asked.ravel(), minlength=len(stimuli)).cumsum()
        queries = ((item.space, query) for item in self.queries(stimuli) for query in item.queries)
        shares = np.empty(asked.size)
        for (space, query), where in zip(queries, np.split(order, ends[:-1]), strict=True):
            if len(where):
                shares[where] = sample_judgments(space, query, [self.samples], len(where), rng).flat
        return 100 * shares.reshape(asked.shape)

    def is_exact(self, stimuli: Sequence[Stimulus]) -> bool:
        return is_exact(next(self.queries(stimuli)).space)

    def is_reference(self, stimulus: Stimulus) -> bool:
        return not examples_of(stimulus)

    def combinations(self) -> Iterator[dict[str, str]]:
        # In this order, neighbours share their sampled predictions.
        order = ("fill", "sampler", "decision", "packed_start", "fit_on")
        return cross({name: self.choices[name].levels for name in order})

    def rivals(self) -> dict[str, dict[str, Any]]:
        others = {n: {"sampler": n, "decision": "share"} for n in RIVALS if n != self.sampler}
        return {self.sampler: {"sampler": self.sampler}, **others}

    def hashes(self) -> dict[str, str]:
        return {"scenes": self.scene_model.sha256}

    def about(self) -> dict[str, Any]:
        scenes = self.scene_model
        return {"topics": len(scenes.counts), "stop_list": ", ".join(scenes.stop_list)}

    def notes(self, stimuli: Sequence[Stimulus]) -> list[str]:
        return self.corpus.notes(list(self.queries(stimuli)))


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> SceneModel:
    return load_scene_model(path)
