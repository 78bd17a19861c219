"""The models that `name` under `[model]` can choose."""

from hunchlab.model.interface import Model
from hunchlab.model.scenes.sampler import SceneSampler

DEFAULT_MODEL = "scenes"
MODELS: dict[str, type[Model]] = {
    "scenes": SceneSampler,
}
