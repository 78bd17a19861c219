"""The models that `name` under `[model]` can choose: built in, installed, or loaded from a file.

A name is only ever looked up. Only `load_model`, which takes what the user typed, reads a file.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from hunchlab.model.cases.balance_beam import BalanceBeam
from hunchlab.model.cases.everyday import Everyday
from hunchlab.model.cases.reference_game import ReferenceGame
from hunchlab.model.errors import ModelError
from hunchlab.model.events.counting import BayesianSampler, Noise, RelativeFrequency
from hunchlab.model.events.mcmc import Mcmc
from hunchlab.model.events.sequential import SequentialSampler
from hunchlab.model.interface import Model
from hunchlab.model.own import ModelFile, class_in_file, installed_class, read_model_file
from hunchlab.model.scenes.sampler import SceneSampler

DEFAULT_MODEL = "scenes"
MODELS: dict[str, type[Model]] = {
    "scenes": SceneSampler,
    "relative_frequency": RelativeFrequency,
    "noise": Noise,
    "bayesian_sampler": BayesianSampler,
    "mcmc": Mcmc,
    "sequential_sampler": SequentialSampler,
    "reference_game": ReferenceGame,
    "everyday": Everyday,
    "balance_beam": BalanceBeam,
}
ENTRY_POINTS = "hunchlab.models"
_FILES: dict[str, ModelFile] = {}
_FOUND: dict[str, type[Model]] = {}


def load_model(choice: str | Path) -> str:
    """The name of the model that the user chose. A Python file is run, and named by its stem."""
    if not isinstance(choice, Path) and not choice.lower().endswith(".py"):
        return choice
    if (name := Path(choice).stem) in MODELS:
        raise ModelError(f"{choice} has the name of a built-in model. Rename the file.")
    class_in_file(file := read_model_file(Path(choice)))
    _FILES[name] = file
    return name


def model_names() -> list[str]:
    return list(MODELS | _FILES | _installed())


def find_model(name: str) -> type[Model] | None:
    if name in MODELS:
        return MODELS[name]
    if name in _FILES:
        _FOUND[name] = class_in_file(_FILES[name])
    elif name in _installed():
        _FOUND[name] = installed_class(_installed()[name])
    else:
        return None
    return _FOUND[name]


def loaded_models() -> list[type[Model]]:
    return [*_FOUND.values(), *MODELS.values()]


def with_loaded_files(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, for a worker that must find the models that this process has loaded."""
    return partial(_call_with, dict(_FILES), function)


def _call_with(files: Mapping[str, ModelFile], function: Callable[..., Any], *args: Any) -> Any:
    _FILES.update(files)
    return function(*args)


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}
