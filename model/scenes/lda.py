"""Fit a scene model to a list of which objects were seen in which scenes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from hunchlab.model.errors import ModelError
from hunchlab.model.scenes.topics import SceneModel, object_name

STOP_LIST = ("wall", "floor", "ceiling", "sky")
TOPIC_COUNTS = (10, 20, 30, 50, 80)
N_PASSES = 25
HELD_OUT_SHARE = 0.1
MIN_SCENES = 10


def fit_scene_model(
    scenes: Sequence[str],
    objects: Sequence[str],
    *,
    topic_counts: Sequence[int] = TOPIC_COUNTS,
    stop_list: Collection[str] = STOP_LIST,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> SceneModel:
    """Latent Dirichlet allocation (Blei, Ng and Jordan, 2003) of scene-by-object presence.

    `scenes[i]` holds `objects[i]`. Names on the stop list or seen in one scene only are left out.
    Of several topic counts, the one that best predicts a held-out tenth of the scenes is refitted
    to all of them; `about["held_out"]` has each one's score.
    """
    counts = sorted(set(topic_counts))
    if not counts or counts[0] < 1:
        raise ModelError("The number of topics must be at least 1.")
    names, presence = _presence(scenes, objects, {object_name(name) for name in stop_list})
    candidates = counts if len(counts) > 1 else []
    n_passes, passes = N_PASSES * (len(candidates) + 1), count(1)

    def fit(rows: Any, n_topics: int) -> SceneModel:
        return _fit(names, rows, n_topics, seed, lambda: progress(next(passes), n_passes))

    shuffled = presence[np.random.default_rng(seed).permutation(presence.shape[0])]
    n_held = round(HELD_OUT_SHARE * presence.shape[0])
    scores = {n: held_out_score(fit(shuffled[n_held:], n), shuffled[:n_held]) for n in candidates}
    best = max(scores, key=scores.__getitem__, default=counts[0])
    about = {
        "scenes": presence.shape[0],
        "stop_list": list(stop_list),
        "seed": seed,
        "held_out": list(scores.items()),
    }
    return replace(fit(presence, best), about=about)


def held_out_score(model: SceneModel, presence: Any) -> float:
    """Mean log P(object | cue) over the ordered pairs of objects that share a scene.

    This is the one quantity that the judgments use, and unlike the variational bound it can be
    compared between topic counts.
    """
    pairs = (presence.T @ presence).tocoo()
    distinct = pairs.row != pairs.col
    cues, others, n_scenes = pairs.row[distinct], pairs.col[distinct], pairs.data[distinct]
    topic_given_cue, object_given_topic = model.given_each_object()
    chance = sum(
        topic[cues] * emitted[others]
        for topic, emitted in zip(topic_given_cue.T, object_given_topic.T, strict=True)
    )
    return float(np.average(np.log(chance), weights=n_scenes))


def _presence(
    scenes: Sequence[str], objects: Sequence[str], stop_list: set[str]
) -> tuple[tuple[str, ...], Any]:
    """The kept names and a sparse 0/1 matrix, both sorted, so that row order has no effect."""
    from scipy.sparse import csr_array

    spelled = {text: object_name(text) for text in set(objects)}
    names = sorted(set(spelled.values()))
    column = {name: i for i, name in enumerate(names)}
    row = {scene: i for i, scene in enumerate(sorted(set(scenes)))}
    cells = ([row[scene] for scene in scenes], [column[spelled[text]] for text in objects])
    seen = csr_array((np.ones(len(scenes)), cells), shape=(len(row), len(names))).sign()
    kept = np.flatnonzero((seen.sum(axis=0) > 1) & ~np.isin(names, list(stop_list)))
    seen = seen[:, kept]
    # A scene with one object says nothing about which objects go together.
    seen = seen[np.flatnonzero(seen.sum(axis=1) > 1)]
    if seen.shape[0] < MIN_SCENES:
        raise ModelError(
            f"Only {seen.shape[0]} scenes hold two or more usable objects, and a fit needs "
            f"{MIN_SCENES}. Objects on the stop list or seen in one scene only are left out."
        )
    return tuple(names[i] for i in kept), seen


def _fit(
    names: tuple[str, ...], presence: Any, n_topics: int, seed: int, tick: Callable[[], None]
) -> SceneModel:
    try:
        from sklearn.decomposition import LatentDirichletAllocation
    except ImportError as error:
        raise ModelError(
            "Fitting a scene model needs scikit-learn: install Hunchlab with its `scenes` extra."
        ) from error
    n_scenes = presence.shape[0]
    # With one batch and no decay, each `partial_fit` is one pass of batch variational Bayes,
    # which `fit` would run with no way to report progress.
    lda = LatentDirichletAllocation(
        n_topics, learning_decay=0, batch_size=n_scenes, total_samples=n_scenes, random_state=seed
    )
    for _ in range(N_PASSES):
        lda.partial_fit(presence)
        tick()
    return SceneModel(names, lda.components_, float(lda.topic_word_prior_))
