"""The disease domain: which diseases of a noisy-or network caused the observed symptoms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from hunchlab.model.arrays import Flags, Floats
from hunchlab.model.errors import ModelError
from hunchlab.model.options import Options
from hunchlab.model.parallel import Kernel
from hunchlab.model.spectrum import uniform_chain_means

Focal = Literal["any", "only"]

MAX_EXACT_DISEASES = 10
MAX_OBSERVED_SYMPTOMS = 16
# A local proposal switches on each disease of the leading cluster with the first chance, and each
# other disease with the second.
CHANCE_NEAR, CHANCE_FAR = 0.7, 0.3
GROUP_SIZE = 8


@dataclass(frozen=True, eq=False)
class Network:
    """Independent diseases, each of which causes a symptom with chance `causes[symptom, disease]`.

    A symptom also arises by itself with chance `base`. `clusters` names each disease's cluster.
    """

    diseases: tuple[str, ...]
    clusters: tuple[str, ...]
    symptoms: tuple[str, ...]
    priors: Floats
    causes: Floats
    base: float

    def positions(self, diseases: Iterable[str]) -> tuple[int, ...]:
        return _positions(diseases, self.diseases, "disease")

    def cluster(self, name: str) -> tuple[str, ...]:
        """The diseases of that cluster."""
        _positions([name], tuple(dict.fromkeys(self.clusters)), "cluster")
        return tuple(d for d, own in zip(self.diseases, self.clusters, strict=True) if own == name)

    def with_prior(self, disease: str, prior: float) -> "Network":
        priors = self.priors.copy()
        priors[self.positions([disease])] = prior
        return replace(self, priors=priors)


@dataclass(frozen=True, eq=False)
class NetworkSpace:
    """Every set of diseases, given the `symptoms`. Those not named are unobserved.

    The focal set holds at least one of `diseases` and, if `focal` is "only", no other disease. An
    example is a single disease, and a packed question covers `packed`, or else `diseases`.
    """

    network: Network
    symptoms: Sequence[str]
    diseases: Sequence[str]
    focal: Focal = "any"
    options: Options = field(default_factory=Options)
    packed: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.network.positions([*self.diseases, *self.packed])
        if not self.diseases or self.focal not in ("any", "only"):
            raise ModelError('A question needs a disease, and a focal set of "any" or "only".')
        if len(self._causes) > MAX_OBSERVED_SYMPTOMS:
            raise ModelError(f"A question can name at most {MAX_OBSERVED_SYMPTOMS} symptoms.")

    @property
    def example_prior(self) -> Floats:
        return self.network.priors

    @property
    def focal_examples(self) -> Flags:
        return self._among(self.packed or self.diseases)

    @property
    def has_exact_chains(self) -> bool:
        is_mcmc = self.options.sampler in ("mcmc_local", "mcmc_global")
        return is_mcmc and len(self.network.diseases) <= MAX_EXACT_DISEASES

    def posterior(self) -> float:
        allowed, wanted = ~self._barred, self._among(self.diseases)
        inside = self._evidence(allowed) - self._evidence(allowed & ~wanted)
        return max(inside, 0) / self._evidence(np.ones_like(allowed))

    def occupancy(self, starts: Floats, n_steps: int) -> Floats:
        states = self.start_states(starts)
        if self.options.sampler == "mcmc_global":
            return uniform_chain_means(self._target, self.inside, states, n_steps)
        occupancy = np.empty((len(starts), n_steps))
        for step in range(n_steps):
            occupancy[:, step] = states @ self.inside
            states = states @ self.transition
        return occupancy

    def start_states(self, starts: Floats) -> Floats:
        """`starts[chain, disease]` over hypotheses, in which bit d stands for disease d."""
        states = np.zeros((len(starts), len(self._hypotheses)))
        states[:, 1 << np.arange(starts.shape[1])] = starts
        return states

    @cached_property
    def inside(self) -> Floats:
        """1 for each hypothesis in the focal set, and 0 for the others."""
        return np.where(self._marks(self._hypotheses, slice(None)) == 1, 1.0, 0.0)

    @cached_property
    def transition(self) -> Floats:
        """The Metropolis-Hastings matrix, as [from, to]."""
        active = self._hypotheses.astype(float) @ self._members.T
        leading = active == active.max(axis=1, keepdims=True)
        by_cluster = np.array([_chances(self._hypotheses, row) for row in self._proposal_chances])
        proposal = leading / leading.sum(axis=1, keepdims=True) @ by_cluster
        flow = self._target[:, None] * proposal
        moves = np.minimum(flow, flow.T) / self._target[:, None]
        return np.asarray(moves + np.diag(1 - moves.sum(axis=1)))

    def kernel(self, starts: Floats) -> Kernel:
        """The samplers hold a hypothesis as one byte for each group of diseases, and look it up."""
        from hunchlab.model import kernels

        n_diseases, network = len(self.network.diseases), self.network
        groups = [slice(first, first + GROUP_SIZE) for first in range(0, n_diseases, GROUP_SIZE)]
        # A last group that is short never draws the bytes that lie beyond it.
        parts = [(_subsets(GROUP_SIZE)[:, : len(network.priors[g])], g) for g in groups]
        real = np.array([np.arange(len(on)) < 2 ** on.shape[1] for on, _ in parts])

        def by_byte(chances: Floats) -> Floats:
            return np.asarray(np.array([_chances(on, chances[g]) for on, g in parts]) * real)

        spared = np.array([_spared(on, self._causes[:, g]) for on, g in parts])
        spared[0] *= 1 - network.base
        marks = np.array([self._marks(on, g) for on, g in parts])
        common = (spared, marks, *kernels.alias_tables(np.ascontiguousarray(starts)))
        prior = by_byte(network.priors)
        if self.options.sampler == "importance":
            return Kernel(kernels.network_importance, (*common, *kernels.alias_tables(prior)))
        proposal = np.array([by_byte(row) for row in self._proposal_chances])
        tables = kernels.alias_tables(np.concatenate(proposal))
        active = np.array([on.astype(float) @ self._members[:, g].T for on, g in parts])
        log_prior = np.log(np.where(real, prior, 1))
        return Kernel(kernels.network_chains, (*common, *tables, log_prior, active, proposal))

    @cached_property
    def _causes(self) -> Floats:
        observed = _positions(dict.fromkeys(self.symptoms), self.network.symptoms, "symptom")
        return self.network.causes[list(observed)]

    @cached_property
    def _hypotheses(self) -> Flags:
        return _subsets(len(self.network.diseases))

    @cached_property
    def _target(self) -> Floats:
        present = 1 - (1 - self.network.base) * _spared(self._hypotheses, self._causes)
        return np.asarray(_chances(self._hypotheses, self.network.priors) * present.prod(axis=1))

    @property
    def _members(self) -> Flags:
        """[cluster, disease]. To a global proposal, all diseases are one cluster."""
        clusters = np.array(self.network.clusters)
        if self.options.sampler == "mcmc_global":
            return np.ones((1, len(clusters)), dtype=bool)
        return np.asarray(np.unique(clusters)[:, None] == clusters)

    @property
    def _proposal_chances(self) -> Floats:
        """The chance of proposing each disease while a cluster leads, as [cluster, disease]."""
        near = 0.5 if self.options.sampler == "mcmc_global" else CHANCE_NEAR
        return np.where(self._members, near, CHANCE_FAR)

    @property
    def _barred(self) -> Flags:
        return ~self._among(self.diseases) & (self.focal == "only")

    def _among(self, diseases: Sequence[str]) -> Flags:
        return np.isin(self.network.diseases, list(diseases))

    def _marks(self, on: Flags, group: slice) -> np.ndarray:
        """Bit 0 for a wanted disease and bit 1 for a barred one, so the focal set has mark 1."""
        wanted, barred = on @ self._among(self.diseases)[group], on @ self._barred[group]
        return np.asarray(wanted + 2 * barred, dtype=np.uint8)

    def _evidence(self, allowed: Flags) -> float:
        """P(the symptoms, and no disease but those allowed), without listing the hypotheses.

        It adds one disease at a time to a distribution over which symptoms have been caused.
        """
        n_symptoms = len(self._causes)
        caused = _chances(_subsets(n_symptoms), np.full(n_symptoms, self.network.base))
        for prior, causes, can in zip(self.network.priors, self._causes.T, allowed, strict=True):
            if_present = caused * can
            for symptom in np.flatnonzero(causes):
                pairs = if_present.reshape(-1, 2, 1 << symptom)
                pairs[:, 1] += causes[symptom] * pairs[:, 0]
                pairs[:, 0] *= 1 - causes[symptom]
            caused = (1 - prior) * caused + prior * if_present
        return float(caused[-1])


def _subsets(size: int) -> Flags:
    """Row i has the bits of i."""
    return np.asarray(np.arange(1 << size)[:, None] >> np.arange(size) & 1, dtype=bool)


def _chances(on: Flags, chances: Floats) -> Floats:
    """The probability of each row of `on` under independent draws."""
    return np.asarray(np.where(on, chances, 1 - chances).prod(axis=1))


def _spared(on: Flags, causes: Floats) -> Floats:
    """The chance that a row's diseases all fail to cause a symptom, as [row, symptom]."""
    return np.asarray((1 - on[:, None, :] * causes).prod(axis=2))


def _positions(names: Iterable[str], known: tuple[str, ...], kind: str) -> tuple[int, ...]:
    names = list(names)
    for name in names:
        if name not in known:
            raise ModelError(f"The network has no {kind} {name!r}. Use one of: {', '.join(known)}.")
    return tuple(map(known.index, names))
