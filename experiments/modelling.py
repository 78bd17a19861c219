"""The `[model]` and `[simulation]` sections: where predicted and simulated judgments come from."""

from typing import Annotated

from pydantic import Field

from hunchlab.experiments.section import Line, Name, Section


class ModelSettings(Section):
    """The scene model of a study whose items have a `cue` and a `letter`."""

    hidden: int = Field(6, ge=1)
    samples: int = Field(230, ge=1)
    scenes: Line | None = None
    spellings: dict[str, Line] = {}


class Simulation(Section):
    """Stated means and standard deviations, in scale points, for a study without a model."""

    means: dict[Name, Annotated[float, Field(ge=0, le=100)]] = {}
    participant_sd: float = Field(10, ge=0)
    participant_slope_sd: float = Field(0, ge=0)
    item_sd: float = Field(0, ge=0)
    item_slope_sd: float = Field(0, ge=0)
    residual_sd: float = Field(15, ge=0)
