"""Maximising a linear mixed model's likelihood, and Satterthwaite's degrees of freedom.

`mixedlm` evaluates the profiled deviance and its gradient (Bates et al., 2015, section 3.4). The
search is ours. The deviance depends on each Cholesky factor L only through LL', so it needs no
bounds, and a singular fit is then an ordinary minimum that L-BFGS reaches in a few dozen steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from mixedlm.estimation.reml import LMMOptimizer
from mixedlm.matrices.design import ModelMatrices, RandomEffectStructure
from numpy.typing import NDArray
from scipy import optimize, sparse

from hunchlab.analysis.stats.matrices import Matrices, RandomBlock

Array = NDArray[np.float64]

SINGULAR_BELOW = 1e-4  # lme4's isSingular
# The search has converged when a Newton step would lower the deviance by less than this.
_REMAINING_DEVIANCE = 1e-4
_MAX_STEPS = 1000
_STEP = 1e-5
_ARBITRARY_SLOPE = 0.01


@dataclass(frozen=True)
class Optimum:
    """A fitted model. `covariance` is the estimates', and `covariances` the random blocks'.

    `wobbles` has the change in `covariance` for one standard error along each axis of the variance
    parameters, and `drifts` its slope along each axis that the data leave open.
    """

    estimates: Array
    covariance: Array
    residual_df: float
    sigma: float
    deviance: float
    covariances: list[Array] = field(default_factory=list)
    wobbles: Sequence[Array] = ()
    drifts: Sequence[Array] = ()
    singular: bool = False
    converged: bool = True

    @property
    def standard_errors(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def df(self) -> Array:
        return self.combine(np.eye(len(self.estimates)))[2]

    def combine(self, weights: Array) -> tuple[Array, Array, Array]:
        """The estimate, standard error and Satterthwaite's df of each row's sum of the estimates.

        The df are 2 / Var(log v), for a variance v (Kuznetsova et al., 2017, appendix A). Sigma is
        profiled out, which moves its share into the residual's term. An arbitrary v gets 0.
        """

        def form(matrix: Array) -> Array:
            return np.asarray((weights @ matrix * weights).sum(axis=1))

        variances = form(self.covariance)
        df = np.full(len(weights), float(self.residual_df))
        if self.wobbles:
            df = 2 / (2 / df + sum((form(each) / variances) ** 2 for each in self.wobbles))
        for each in self.drifts:
            df[np.abs(form(each)) > _ARBITRARY_SLOPE * variances] = 0
        return weights @ self.estimates, np.sqrt(variances), df


def maximise(design: Matrices, *, reml: bool) -> Optimum | None:
    """The fit of `lmerTest::lmer`, by REML or by maximum likelihood; of `lm` if nothing is random.

    None if the likelihood has no maximum, as when the model leaves no residual.
    """
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            return _optimum(_Surface(design, reml)) if design.random else _least_squares(design)
    except (np.linalg.LinAlgError, FloatingPointError):
        return None


def _least_squares(design: Matrices) -> Optimum:
    n_trials, n_fixed = design.fixed.shape
    estimates = np.linalg.lstsq(design.fixed, design.response)[0].astype(np.float64)
    squares = np.sum((design.response - design.fixed @ estimates) ** 2)
    variance = squares / (n_trials - n_fixed)
    return Optimum(
        estimates=estimates,
        covariance=variance * np.linalg.inv(design.fixed.T @ design.fixed),
        residual_df=n_trials - n_fixed,
        sigma=float(np.sqrt(variance)),
        deviance=float(n_trials * (1 + np.log(2 * np.pi * squares / n_trials))),
    )


def _optimum(surface: "_Surface") -> Optimum:
    theta = surface.descend(surface.start())
    curvature, axes = np.linalg.eigh(surface.hessian(theta))
    if curvature[0] < -1e-6 * curvature[-1]:
        # A factor's zero diagonal is always stationary, so the search can stall on a saddle.
        theta = surface.descend(theta + 0.1 * axes[:, 0])
        curvature, axes = np.linalg.eigh(surface.hessian(theta))
    curved = curvature > 1e-8 * curvature[-1]
    inverse_hessian = (axes[:, curved] / curvature[curved]) @ axes[:, curved].T
    deviance, gradient = surface.deviance(theta)
    estimates, covariance, sigma = surface.fixed_effects(theta)
    slopes = np.tensordot(axes.T, surface.covariance_slopes(theta), axes=1)
    factors = surface.factors(theta)
    return Optimum(
        estimates=estimates,
        covariance=covariance,
        residual_df=surface.residual_df,
        wobbles=list(slopes[curved] * np.sqrt(2 / curvature[curved])[:, None, None]),
        drifts=list(slopes[~curved]),
        sigma=sigma,
        covariances=[
            sigma**2 * (factor @ factor.T) / np.outer(scale, scale)
            for factor, scale in zip(factors, surface.scales, strict=True)
        ],
        deviance=deviance,
        singular=any(np.linalg.svd(factor)[1][-1] < SINGULAR_BELOW for factor in factors),
        converged=bool(
            gradient @ inverse_hessian @ gradient / 2 < _REMAINING_DEVIANCE
            and curvature[0] >= -1e-4 * curvature[-1]
        ),
    )


class _Surface:
    """The profiled deviance as a function of theta, the lower triangles of the factors."""

    def __init__(self, design: Matrices, reml: bool) -> None:
        n_trials, n_fixed = design.fixed.shape
        self.reml = reml
        self.residual_df = n_trials - n_fixed if reml else n_trials
        self.sizes = [len(block.names) for block in design.random]
        self.counts = [size * (size + 1) // 2 for size in self.sizes]
        # A group with more levels pins its theta down more tightly. Measured in these units, the
        # deviance is about equally curved in all, so the search takes few steps at any size.
        self.units = np.repeat([block.n_levels**-0.5 for block in design.random], self.counts)
        # Scaled columns keep theta near 1 whatever a predictor's unit. The model is the same.
        self.scales = [np.abs(block.values).max(axis=0).clip(1e-300) for block in design.random]
        random = sparse.hstack(list(map(_indicators, design.random, self.scales)), format="csc")
        matrices = ModelMatrices(
            y=design.response,
            X=design.fixed,
            Z=random,
            fixed_names=design.names,
            random_structures=[
                RandomEffectStructure(block.group, block.names, block.n_levels, size, True, {})
                for block, size in zip(design.random, self.sizes, strict=True)
            ],
            n_obs=n_trials,
            n_fixed=n_fixed,
            n_random=random.shape[1],
            weights=np.ones(n_trials),
            offset=np.zeros(n_trials),
        )
        # mixedlm has no public name for its gradient, so pyproject.toml pins its exact version.
        self._model = LMMOptimizer(matrices, REML=reml)

    def start(self) -> Array:
        return np.concatenate([0.5 * np.eye(size)[np.tril_indices(size)] for size in self.sizes])

    def factors(self, theta: Array) -> list[Array]:
        factors = [np.zeros((size, size)) for size in self.sizes]
        ends = np.cumsum(self.counts)
        for factor, values in zip(factors, np.split(theta, ends[:-1]), strict=True):
            factor[np.tril_indices_from(factor)] = values
        return factors

    def deviance(self, theta: Array) -> tuple[float, Array]:
        value, gradient = self._model._rust_cache.response.deviance_with_gradient(theta, self.reml)
        return value, np.asarray(gradient)

    def descend(self, theta: Array) -> Array:
        def in_units(scaled: Array) -> tuple[float, Array]:
            value, gradient = self.deviance(scaled * self.units)
            return value, gradient * self.units

        options = {"gtol": 1e-6, "ftol": 1e-14, "maxcor": 40, "maxiter": _MAX_STEPS}
        start = theta / self.units
        found = optimize.minimize(in_units, start, jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x * self.units)

    def hessian(self, theta: Array) -> Array:
        rows = np.array(
            [self.deviance(theta + h)[1] - self.deviance(theta - h)[1] for h in _steps(theta)]
        )
        return np.asarray((rows + rows.T) / (4 * _STEP))

    def fixed_effects(self, theta: Array) -> tuple[Array, Array, float]:
        """The estimates, their covariance and the residual standard deviation."""
        profile = self._model._evaluate_core(theta)
        if profile is None:
            raise np.linalg.LinAlgError("The mixed model's equations have no solution.")
        covariance = profile.sigma**2 * np.linalg.inv(profile.fixed_information)
        return profile.beta, covariance, profile.sigma

    def covariance_slopes(self, theta: Array) -> Array:
        """The derivative of the estimates' covariance by each element of theta."""
        changes = [
            self.fixed_effects(theta + h)[1] - self.fixed_effects(theta - h)[1]
            for h in _steps(theta)
        ]
        return np.array(changes) / (2 * _STEP)


def _steps(theta: Array) -> Array:
    return _STEP * np.eye(len(theta))


def _indicators(block: RandomBlock, scale: Array) -> sparse.csc_matrix:
    """The block's columns of Z: each level's effects side by side."""
    rows, effects = np.nonzero(block.values)
    size = len(block.names)
    return sparse.csc_matrix(
        ((block.values / scale)[rows, effects], (rows, block.levels[rows] * size + effects)),
        shape=(len(block.values), block.n_levels * size),
    )
