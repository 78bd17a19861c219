"""An estimate that moves only part of the way from an item's `anchor` to its `truth`."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.interface import Model, Parameter, Stimulus, numbers


class Anchoring(Model):
    adjustment: float = Field(0.6, ge=0, le=1)
    noise: float = Field(8, gt=0)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"adjustment": Parameter(0, 1)}

    def predict(self, stimuli: Sequence[Stimulus]) -> Floats:
        anchor, truth = numbers(stimuli, "anchor"), numbers(stimuli, "truth")
        return anchor + self.adjustment * (truth - anchor)

    def simulate(
        self, stimuli: Sequence[Stimulus], asked: Integers, rng: np.random.Generator
    ) -> Floats:
        return rng.normal(self.predict(stimuli)[asked], self.noise)

    def log_likelihood(
        self, stimuli: Sequence[Stimulus], asked: Integers, answers: Floats
    ) -> Floats:
        z = (answers - self.predict(stimuli)[asked]) / self.noise
        return np.asarray(-(z**2) / 2 - np.log(self.noise * np.sqrt(2 * np.pi)))
