"""The `[model]` and `[simulation]` sections: where predicted and simulated judgments come from."""

from typing import Annotated, Literal

from pydantic import Field

from hunchlab.experiments.section import Line, Name, Section

Hidden = Annotated[int, Field(ge=1, le=30)]
Samples = Annotated[int, Field(ge=1, le=100_000)]
Points = Annotated[float, Field(ge=0, le=100)]


class ModelSettings(Section):
    """The scene model of a study whose items have a `cue` and a `letter`."""

    hidden: Hidden = 6
    samples: Samples = 230
    scenes: Line | None = None
    spellings: dict[str, Line] = Field({})
    sampler: Literal["mcmc_local", "mcmc_global", "importance", "bayes"] = "mcmc_local"
    packed_start: Literal["focal", "prior"] = "focal"
    fill: Literal["prior", "posterior", "uniform"] = "prior"
    decision: Literal["share", "maximise"] = "share"
    fit_on: Literal["items", "conditions"] = "items"
    max_hidden: Hidden = 10
    max_samples: Samples = 1_000


class Simulation(Section):
    """Stated means and standard deviations, in scale points, for a study without a model."""

    means: dict[Name, Points] = Field({})
    participant_sd: Points = 10
    participant_slope_sd: Points = 0
    item_sd: Points = 0
    item_slope_sd: Points = 0
    residual_sd: Points = 15
    same_items: bool = False
