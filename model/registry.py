"""The models that `name` under `[model]` can choose."""

from hunchlab.model.events.counting import BayesianSampler, Noise, RelativeFrequency
from hunchlab.model.events.mcmc import Mcmc
from hunchlab.model.events.sequential import SequentialSampler
from hunchlab.model.interface import Model
from hunchlab.model.scenes.sampler import SceneSampler

DEFAULT_MODEL = "scenes"
MODELS: dict[str, type[Model]] = {
    "scenes": SceneSampler,
    "relative_frequency": RelativeFrequency,
    "noise": Noise,
    "bayesian_sampler": BayesianSampler,
    "mcmc": Mcmc,
    "sequential_sampler": SequentialSampler,
}
