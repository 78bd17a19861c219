"""The topic model of which objects share a scene, and its file."""

import hashlib
import json
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property, lru_cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

import numpy as np

from hunchlab.model.arrays import Flags, Floats
from hunchlab.model.errors import ModelError


@lru_cache(maxsize=4096)
def object_name(text: str) -> str:
    """The form in which names are compared: lower case, single spaces, composed accents."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass(frozen=True, eq=False)
class SceneModel:
    """Fitted topics: `counts[topic, object]` is a topic's expected count plus `smoothing`.

    Every probability vector has one entry more than `objects`. That last entry stands for an
    object that the corpus lacks, at the smoothing floor, and is outside the total of 1.
    """

    objects: tuple[str, ...]
    counts: Floats
    smoothing: float
    about: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def sha256(self) -> str:
        """A hash of its numbers, whatever its file is called."""
        numbers = self.counts.astype("<f8").tobytes()
        return hashlib.sha256(json.dumps(self.objects).encode() + numbers).hexdigest()

    @property
    def stop_list(self) -> tuple[str, ...]:
        return tuple(sorted(self.about.get("stop_list", ())))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.objects)}

    @cached_property
    def _names(self) -> Any:
        return np.array(self.objects)

    @cached_property
    def _joint(self) -> Floats:
        """P(topic, object)."""
        floor = np.full((len(self.counts), 1), self.smoothing)
        return np.asarray(np.hstack([self.counts, floor]) / self.counts.sum())

    @cached_property
    def _given_topic(self) -> Floats:
        return np.asarray(self._joint / self._joint[:, :-1].sum(axis=1, keepdims=True))

    @cached_property
    def prior(self) -> Floats:
        """P(object)."""
        return np.asarray(self._joint.sum(axis=0))

    def __contains__(self, name: str) -> bool:
        return object_name(name) in self._positions

    def position(self, name: str) -> int:
        """Where an object is in the probability vectors; the last place if the corpus lacks it."""
        return self._positions.get(object_name(name), len(self.objects))

    def near(self, name: str) -> list[str]:
        """The corpus's names that are spelled most like this one."""
        return get_close_matches(object_name(name), self.objects, n=3)

    def starting_with(self, letter: str) -> Flags:
        """Which objects start with the letter. An example that the corpus lacks is taken to."""
        return np.append(np.strings.startswith(self._names, object_name(letter)), True)

    def given(self, cue: str) -> Floats:
        """P(object | cue), the sum over topics of P(object | topic) P(topic | cue)."""
        if cue not in self:
            near = ", ".join(map(repr, self.near(cue)))
            raise ModelError(
                f"The scene model has no object {cue!r} to use as a cue. "
                + (f"Its nearest names are {near}." if near else "It has no similar name.")
            )
        topics = self._joint[:, self.position(cue)]
        return np.asarray(topics / topics.sum() @ self._given_topic)

    def given_each_object(self) -> tuple[Floats, Floats]:
        """P(topic | cue) as [cue, topic] and P(object | topic) as [object, topic]."""
        return (self._joint / self.prior).T, self._given_topic.T

    def save(self, path: Path) -> None:
        """Write a compressed NumPy archive, which holds no code."""
        header = {"objects": self.objects, "smoothing": self.smoothing, "about": self.about}
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                header=np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
                excess=(self.counts - self.smoothing).astype(np.float32),
            )


def load_scene_model(path: Path) -> SceneModel:
    """The model that `hunchlab fit-scenes` wrote to this file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header, excess = json.loads(archive["header"].tobytes()), archive["excess"]
        objects, smoothing = tuple(header["objects"]), float(header["smoothing"])
        usable = smoothing > 0 and excess.min() >= 0 and np.isfinite(excess.sum() + smoothing)
        if not usable or excess.shape[1:] != (len(objects),):
            raise ValueError("inconsistent arrays")
        return SceneModel(objects, excess.astype(float) + smoothing, smoothing, header["about"])
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(
            f"{path} is not a scene model. Make one with `hunchlab fit-scenes`."
        ) from error


@cache
def shipped_scene_model() -> SceneModel:
    """The model fitted to ADE20K; `data/NOTICE.txt` has its credit and licence."""
    with as_file(files("hunchlab.model") / "data" / "ade20k.npz") as path:
        return load_scene_model(path)
