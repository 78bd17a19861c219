"""The model's open choices, and every way to combine them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from hunchlab.analysis.modeling.corpus import fit_scenes
from hunchlab.analysis.study_model import (
    item_queries,
    model_settings,
    scene_model,
    with_model,
)
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.model.chains import is_exact
from hunchlab.model.scenes.lda import STOP_LIST
from hunchlab.model.scenes.topics import SceneModel, load_scene_model
from hunchlab.progress import Progress

# In this order, neighbouring specifications share their predictions.
LEVELS = {
    "fill": ("prior", "posterior", "uniform"),
    "sampler": ("mcmc_local", "mcmc_global"),
    "decision": ("share", "maximise"),
    "packed_start": ("focal", "prior"),
    "fit_on": ("items", "conditions"),
}
CHOICES = ("packed_start", "sampler", "fill", "decision", "fit_on", "scenes")
OWN_SCENES = "own"


@dataclass(frozen=True)
class Specification:
    """One setting of each choice. `scenes` is a label, and `scenes_file` that model's file."""

    packed_start: str
    sampler: str
    fill: str
    decision: str
    fit_on: str
    scenes: str = OWN_SCENES
    scenes_file: str | None = None

    def choices(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in CHOICES}

    def apply(self, study: Study) -> Study:
        return with_model(study, **self.choices() | {"scenes": self.scenes_file})

    def form(self, study: Study) -> str:
        """`exact` or `sampled`, or `refitted` if it uses another scene model."""
        if self.scenes_file:
            return "refitted"
        (item,) = item_queries(self.apply(study), study.timeline.cells[:1])
        return "exact" if is_exact(item.space) else "sampled"


@dataclass(frozen=True)
class Recipe:
    """How a scene model is fitted."""

    topics: int
    stop_list: tuple[str, ...]

    @classmethod
    def of(cls, model: SceneModel) -> "Recipe":
        return cls(len(model.counts), tuple(sorted(model.about.get("stop_list", ()))))

    def __str__(self) -> str:
        return f"{self.topics} topics{'' if self.stop_list else ', no stop list'}"


def own_specification(study: Study) -> Specification:
    return Specification(**model_settings(study).model_dump(include=set(LEVELS)))


def specifications(
    studies: Sequence[Study], scenes: dict[str, Path], *, exact_only: bool
) -> list[Specification]:
    """Every combination under the studies' own scenes, and the exact ones under each of `scenes`.

    A study's own choices are always among them, even if they have no exact form.
    """
    own = list(map(own_specification, studies))
    crossed = [
        Specification(**dict(zip(LEVELS, each, strict=True))) for each in product(*LEVELS.values())
    ]
    exact = [each for each in crossed if each.form(studies[0]) == "exact"]
    elsewhere = [
        Specification(**asdict(each) | {"scenes": label, "scenes_file": str(path)})
        for label, path in scenes.items()
        for each in [*own, *exact]
    ]
    return list(dict.fromkeys([*own, *(exact if exact_only else crossed), *elsewhere]))


def refit_recipes(study: Study, topics: Sequence[int] | None) -> list[Recipe]:
    """The study's own recipe, then other numbers of topics, then the other stop list.

    The first tells a change of corpus from a change of recipe.
    """
    own = Recipe.of(scene_model(study))
    counts = topics or (max(own.topics // 2, 1), 2 * own.topics)
    other_list = Recipe(own.topics, () if own.stop_list else tuple(sorted(STOP_LIST)))
    return list(dict.fromkeys([own, *(Recipe(n, own.stop_list) for n in counts), other_list]))


def refit_scenes(
    corpus: pd.DataFrame | str | Path,
    recipe: Recipe,
    folder: Path,
    *,
    seed: int,
    progress: Progress,
) -> tuple[str, Path]:
    """A label for the scene model that `recipe` gives on `corpus`, and its file in `folder`."""
    path = folder / f"{str(recipe).replace(',', '').replace(' ', '-')}.npz"
    fit_scenes(
        corpus,
        path,
        topics=[recipe.topics],
        stop_list=recipe.stop_list,
        seed=seed,
        progress=progress,
    )
    return f"refit, {recipe}", path


def named_scenes(paths: Sequence[Path]) -> dict[str, Path]:
    """The user's scene models by label, once each is known to load."""
    labelled: dict[str, Path] = {}
    for path in dict.fromkeys(paths):
        if not path.is_file():
            raise HunchlabError(f"{path} does not exist. Make it with `hunchlab fit-scenes`.")
        load_scene_model(path)
        if path.name in labelled:
            raise HunchlabError(f"Two scene models are called {path.name}. Rename one.")
        labelled[path.name] = path
    return labelled


def choices_not_run(study: Study, scenes: Sequence[Path], *, exact_only: bool) -> Iterator[str]:
    """A sentence for each open choice that the audit left as it is."""
    recipes = [Recipe.of(model) for model in (scene_model(study), *map(load_scene_model, scenes))]
    how = "Name a corpus with --corpus, or fitted scene models with --scenes."
    if len({recipe.topics for recipe in recipes}) == 1:
        yield f"The number of topics was not varied. {how}"
    if len({recipe.stop_list for recipe in recipes}) == 1:
        yield f"The stop list was not varied. {how}"
    if exact_only:
        yield "The proposal and the decision rule were not varied. Leave out --exact-only."
