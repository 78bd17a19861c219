"""Belief updating, with one weight on the prior and one on the evidence. Bayes has both at 1."""

import numpy as np
from pydantic import Field
from scipy import special

from hunchlab.model.interface import Model, Parameter, numbers


class Updating(Model):
    scale = (0, 100)

    prior_weight: float = 0.6
    evidence_weight: float = 0.8
    precision: float = Field(20, gt=0)

    @property
    def parameters(self):
        return {
            "prior_weight": Parameter(0, 2),
            "evidence_weight": Parameter(0, 2),
            "precision": Parameter(1, 200, is_noise=True),
        }

    def predict(self, stimuli):
        prior = special.logit(numbers(stimuli, "percent") / 100)
        per_ball = np.log(numbers(stimuli, "most") / numbers(stimuli, "rest"))
        reds = np.array([sum(s.fields[f"draw{n}"] == "red" for n in (1, 2, 3)) for s in stimuli])
        evidence = (2 * reds - 3) * per_ball
        return 100 * special.expit(self.prior_weight * prior + self.evidence_weight * evidence)

    def simulate(self, stimuli, asked, rng):
        return 100 * rng.beta(*self._shapes(stimuli, asked))

    def log_likelihood(self, stimuli, asked, answers):
        """The beta distribution's mass within half a point of each answer."""
        a, b = self._shapes(stimuli, asked)
        low, high = (special.betainc(a, b, np.clip((answers + d) / 100, 0, 1)) for d in (-0.5, 0.5))
        return np.log(np.maximum(high - low, 1e-12))

    def _shapes(self, stimuli, asked):
        mean = self.predict(stimuli)[asked] / 100
        return self.precision * mean, self.precision * (1 - mean)
