"""Put a study's questions to the scene model, and say where its corpus serves them badly."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

from hunchlab.errors import StudyError
from hunchlab.experiments.schema.simulation import ModelSettings
from hunchlab.experiments.loading import load_study as load_study
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.model.chains import Query
from hunchlab.model.errors import ModelError
from hunchlab.model.options import Options
from hunchlab.model.scenes.space import SceneSpace, scene_space
from hunchlab.model.scenes.topics import (
    SceneModel,
    load_scene_model,
    object_name,
    shipped_scene_model,
)

ARTICLE = re.compile(r"^(an?|the|some) ")


@dataclass(frozen=True)
class ItemQueries:
    """One item's hypotheses, and the query that each of its questions puts to them."""

    space: SceneSpace
    queries: dict[Cell, Query]


def model_settings(study: Study) -> ModelSettings:
    if study.model is None:
        raise StudyError(
            f"{study.name} has no [model] section. Add one, and give each item a cue and a letter."
        )
    return study.model


def with_model(study: Study, **settings: Any) -> Study:
    """The study with some of its `[model]` settings replaced. None leaves a setting alone."""
    changes = {
        name: int(value) if isinstance(value, Integral) else value  # A fit's table gives NumPy's.
        for name, value in settings.items()
        if value is not None
    }
    return study.revised(model=model_settings(study).model_dump() | changes) if changes else study


def scene_model(study: Study) -> SceneModel:
    """The model that the study names, or else the one fitted to ADE20K."""
    if (name := model_settings(study).scenes) is None:
        return shipped_scene_model()
    if not (path := Path(name)).is_file():
        raise StudyError(
            f"{study.name}: model.scenes names {path}, which does not exist. "
            "Mend the path, or make the file with `hunchlab fit-scenes`."
        )
    return _load(path, path.stat().st_mtime_ns)


def item_queries(study: Study, questions: Sequence[Cell]) -> Iterator[ItemQueries]:
    """The model's form of these questions, item by item."""
    settings, scenes = model_settings(study), scene_model(study)
    options = Options(**{choice.name: getattr(settings, choice.name) for choice in fields(Options)})
    by_item: dict[str, list[Cell]] = {}
    for question in questions:
        by_item.setdefault(question.item, []).append(question)
    # A packed question runs as many chains as its unpacked twin; the longest, if they differ.
    n_chains = {q.item: len(_examples(q)) for q in sorted(study.timeline.cells, key=_n_examples)}
    for item, group in by_item.items():
        where, cue, letter = f"{study.name}, item {item!r}", group[0].fields.get("cue"), group[0].fields.get("letter")
        if not (cue and letter):
            raise StudyError(f"{where} needs a cue and a letter for [model]. Add them.")
        try:
            name = corpus_name(study, cue)
            space = scene_space(scenes, name, letter, hidden=settings.hidden, options=options)
        except ModelError as error:
            raise StudyError(
                f"{where}: {error} Change the item, give the corpus's name under "
                "[model.spellings], or name another model in model.scenes."
            ) from error
        queries = {
            question: Query(
                tuple(scenes.position(corpus_name(study, text)) for text in _examples(question)),
                n_chains.get(item) or 1,
            )
            for question in group
        }
        yield ItemQueries(space, queries)


def corpus_name(study: Study, text: str) -> str:
    """A cue or example as the corpus would spell it."""
    name = _bare(text)
    spellings = model_settings(study).spellings
    return next((object_name(to) for said, to in spellings.items() if _bare(said) == name), name)


def corpus_notes(study: Study) -> list[str]:
    """Sentences on the examples that the scene model lacks or sees otherwise than the study does.

    An unknown cue raises a StudyError, since nothing can be predicted for it.
    """
    if study.model is None:
        return []
    items = list(item_queries(study, study.timeline.cells))
    notes = [
        *_absent_examples(study),
        *(note for item in items for note in _off_letter(study, item)),
        *(note for item in items for note in _misranked(item)),
    ]
    return list(dict.fromkeys(notes))


def _absent_examples(study: Study) -> Iterator[str]:
    scenes = scene_model(study)
    names = {corpus_name(study, text) for question in study.timeline.cells for text in _examples(question)}
    if absent := sorted(name for name in names if name not in scenes):
        yield (
            "The scene model's corpus lacks these examples, or has them in one scene only, so they "
            f"count as the least likely objects: {', '.join(absent)}. If it spells one otherwise, "
            "say so in [model.spellings]."
        )


def _off_letter(study: Study, item: ItemQueries) -> Iterator[str]:
    for question, query in item.queries.items():
        for text, position in zip(_examples(question), query.examples, strict=True):
            if not item.space.focal_examples[position]:
                yield (
                    f"Item {question.item}: the scene model's {corpus_name(study, text)!r} does "
                    f"not start with {question.fields['letter']}, so that chain starts outside the focal set."
                )


def _misranked(item: ItemQueries) -> Iterator[str]:
    chances = {
        question.levels["condition"]: {
            _bare(text): item.space.target[position]
            for text, position in zip(_examples(question), query.examples, strict=True)
        }
        for question, query in item.queries.items()
    }
    typical, atypical = chances.get("typical"), chances.get("atypical")
    if typical and atypical:
        rival = max(atypical, key=atypical.__getitem__)
        if weak := [name for name, chance in typical.items() if chance < atypical[rival]]:
            question = next(iter(item.queries))
            yield (
                f"Item {question.item}: given {question.fields['cue']}, the scene model finds the typical "
                f"{' and '.join(weak)} less likely than the atypical {rival}."
            )


@lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    return ARTICLE.sub("", object_name(text))


def _n_examples(question: Cell) -> int:
    return len(_examples(question))


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int) -> SceneModel:
    return load_scene_model(path)


def _examples(cell: Cell) -> list[str]:
    return [text.strip() for text in cell.fields.get("examples", "").split(",") if text.strip()]
