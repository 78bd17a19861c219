"""Other scene models for the audit: those that the user names, and refits to a corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hunchlab.analysis.modeling.corpus import fit_scenes
from hunchlab.analysis.multiverse.specifications import OtherFile
from hunchlab.analysis.study_model import model_of
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.model.scenes.lda import STOP_LIST
from hunchlab.model.scenes.sampler import SceneSampler
from hunchlab.model.scenes.topics import SceneModel, load_scene_model
from hunchlab.progress import Progress


@dataclass(frozen=True)
class Recipe:
    """How a scene model is fitted."""

    topics: int
    stop_list: tuple[str, ...]

    @classmethod
    def of(cls, model: SceneModel) -> "Recipe":
        return cls(len(model.counts), model.stop_list)

    def __str__(self) -> str:
        return f"{self.topics} topics{'' if self.stop_list else ', no stop list'}"


def refit_recipes(study: Study, topics: Sequence[int] | None) -> list[Recipe]:
    """The study's own recipe, then other numbers of topics, then the other stop list.

    The first tells a change of corpus from a change of recipe.
    """
    own = _own_recipe(study)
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
) -> OtherFile:
    """The scene model that `recipe` gives on `corpus`, saved in `folder`."""
    path = folder / f"{str(recipe).replace(',', '').replace(' ', '-')}.npz"
    fit_scenes(
        corpus,
        path,
        topics=[recipe.topics],
        stop_list=recipe.stop_list,
        seed=seed,
        progress=progress,
    )
    return OtherFile("scenes", f"refit, {recipe}", path)


def named_scenes(paths: Sequence[Path]) -> list[OtherFile]:
    """The user's scene models, once each is known to load."""
    labelled: dict[str, OtherFile] = {}
    for path in dict.fromkeys(paths):
        if not path.is_file():
            raise HunchlabError(f"{path} does not exist. Make it with `hunchlab fit-scenes`.")
        load_scene_model(path)
        if path.name in labelled:
            raise HunchlabError(f"Two scene models are called {path.name}. Rename one.")
        labelled[path.name] = OtherFile("scenes", path.name, path)
    return list(labelled.values())


def unvaried_recipes(study: Study, files: Sequence[OtherFile]) -> Iterator[str]:
    """A sentence for each part of the recipe that the audit left as it is."""
    if not (files or isinstance(model_of(study), SceneSampler)):
        return
    recipes = [_own_recipe(study), *(Recipe.of(load_scene_model(file.path)) for file in files)]
    how = "Name a corpus with --corpus, or fitted scene models with --scenes."
    if len({recipe.topics for recipe in recipes}) == 1:
        yield f"The number of topics was not varied. {how}"
    if len({recipe.stop_list for recipe in recipes}) == 1:
        yield f"The stop list was not varied. {how}"


def _own_recipe(study: Study) -> Recipe:
    if not isinstance(model := model_of(study), SceneSampler):
        raise HunchlabError(f"{study.name} has no scene model. Leave out --corpus and --scenes.")
    return Recipe.of(model.scene_model)
