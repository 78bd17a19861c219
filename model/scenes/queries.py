"""Put a study's stimuli to a scene model, and say where its corpus serves them badly."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from statistics import geometric_mean

from hunchlab.model.chains import Query
from hunchlab.model.errors import ModelError
from hunchlab.model.interface import Stimulus
from hunchlab.model.options import Options
from hunchlab.model.scenes.space import SceneSpace, scene_space
from hunchlab.model.scenes.topics import SceneModel, object_name

ARTICLE = re.compile(r"^(an?|the|some) ")


@dataclass(frozen=True)
class ItemQueries:
    """One item's hypotheses, and the query that each of its stimuli puts to them."""

    space: SceneSpace
    stimuli: list[Stimulus]
    queries: list[Query]

    def examples(self) -> Iterator[tuple[Stimulus, str, int]]:
        """Each example that a stimulus names, with its position in the corpus."""
        for stimulus, query in zip(self.stimuli, self.queries, strict=True):
            for text, position in zip(examples_of(stimulus), query.examples, strict=True):
                yield stimulus, text, position


@dataclass(frozen=True)
class Corpus:
    """A scene model, with its `spellings` of a study's words."""

    scenes: SceneModel
    spellings: Mapping[str, str]

    def name(self, text: str) -> str:
        """A cue or example as the corpus would spell it."""
        name, spellings = _bare(text), self.spellings.items()
        return next((object_name(to) for said, to in spellings if _bare(said) == name), name)

    def queries(
        self, stimuli: Sequence[Stimulus], hidden: int, options: Options
    ) -> Iterator[ItemQueries]:
        """The stimuli in their order, grouped wherever they share an item, a cue and a letter."""
        for (item, cue, letter), run in groupby(stimuli, _scene):
            if not (cue and letter):
                raise ModelError(f"item {item!r} needs a cue and a letter for [model]. Add them.")
            try:
                name = self.name(cue)
                space = scene_space(self.scenes, name, letter, hidden=hidden, options=options)
            except ModelError as error:
                raise ModelError(
                    f"item {item!r}: {error} Change the item, give the corpus's name under "
                    "[model.spellings], or name another model in model.scenes."
                ) from error
            group = list(run)
            named = [
                tuple(self.scenes.position(self.name(text)) for text in examples_of(stimulus))
                for stimulus in group
            ]
            # A packed question runs as many chains as its longest unpacked twin.
            n_chains = max(map(len, named)) or 1
            yield ItemQueries(space, group, [Query(examples, n_chains) for examples in named])

    def notes(self, items: Sequence[ItemQueries]) -> list[str]:
        """Sentences on the examples that the corpus lacks or sees otherwise than the study does."""
        notes = [*self._absent(items), *self._off_letter(items), *_misranked(items)]
        return list(dict.fromkeys(notes))

    def _absent(self, items: Sequence[ItemQueries]) -> Iterator[str]:
        names = {self.name(text) for item in items for _, text, _ in item.examples()}
        if absent := sorted(name for name in names if name not in self.scenes):
            yield (
                "The scene model's corpus lacks these examples, or has them in one scene only, so "
                f"they count as the least likely objects: {', '.join(absent)}. If it spells one "
                "otherwise, say so in [model.spellings]."
            )

    def _off_letter(self, items: Sequence[ItemQueries]) -> Iterator[str]:
        return (
            f"Item {stimulus.item}: the scene model's {self.name(text)!r} does not start with "
            f"{stimulus.fields['letter']}, so that chain starts outside the focal set."
            for item in items
            for stimulus, text, position in item.examples()
            if not item.space.focal_examples[position]
        )


def examples_of(stimulus: Stimulus) -> list[str]:
    return list(filter(None, map(str.strip, stimulus.fields.get("examples", "").split(","))))


def _misranked(items: Sequence[ItemQueries]) -> Iterator[str]:
    """The items that go against the order of the likeliest and least likely conditions."""
    chances: dict[str, dict[tuple[str, str, str], dict[str, float]]] = {}
    for item in items:
        for stimulus, text, position in item.examples():
            of_scene = chances.setdefault(stimulus.condition, {}).setdefault(_scene(stimulus), {})
            of_scene[_bare(text)] = item.space.target[position]
    if len(chances) < 2:
        return
    unlikely, *_, likely = sorted(
        chances, key=lambda c: geometric_mean(p for s in chances[c].values() for p in s.values())
    )
    for scene, others in chances[unlikely].items():
        rival, ours = max(others, key=others.__getitem__), chances[likely].get(scene, {})
        if weak := [name for name, chance in ours.items() if chance < others[rival]]:
            yield (
                f"Item {scene[0]}: given {scene[1]}, the scene model finds the {likely} "
                f"{' and '.join(weak)} less likely than the {unlikely} {rival}."
            )


def _scene(stimulus: Stimulus) -> tuple[str, str, str]:
    return stimulus.item, stimulus.fields.get("cue", ""), stimulus.fields.get("letter", "")


@lru_cache(maxsize=4096)
def _bare(text: str) -> str:
    return ARTICLE.sub("", object_name(text))
