"""The event models' fast path: compiled descents from several starts, for one person's answers."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Protocol

import numpy as np

from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.events import layout
from hunchlab.model.events.layout import BELIEFS, Bins, Design, stretched
from hunchlab.model.interface import Answers, Optimum, Parameter, Target

N_STARTS = 24
# Each round takes so many steps from so many of the best points so far.
ROUNDS = ((N_STARTS, 3), (8, 6), (3, 100))
TOLERANCE, ROUGH_TOLERANCE, ROUGH_STEPS = 1e-4, 0.05, 20
# Nearer to 0 or 1 than these log odds, a belief has too little slope to start from.
START_LOG_ODDS = 3.5
# Other starts have settings between these.
START_RANGES = {
    layout.D: (0.01, 0.3),
    layout.EXTRA_D: (0, 0.1),
    layout.RESPONSE_SD: (2, 25),
    layout.LAPSE: (0.01, 0.2),
    layout.A: (5, 100),
    layout.B: (0.5, 10),
    layout.C: (1, 20),
}


class Searched(Protocol):
    """What a search needs of an event model."""

    @property
    def kind(self) -> int: ...

    @property
    def parameters(self) -> dict[str, Parameter]: ...

    def theta(self, design: Design, values: Mapping[str, float]) -> Floats: ...

    def values(self, design: Design, theta: Floats) -> dict[str, float]: ...


class Search:
    """A `Solver`. Its starts are fixed, so a fit needs no seed."""

    def __init__(self, model: Searched, answers: Answers, on: Target, bins: Bins) -> None:
        self.model, self.design = model, layout.design_of(answers.stimuli)
        self.parameters, queries = model.parameters, self.design.queries
        asked, means = answers.means()
        cells = np.column_stack([asked, np.zeros_like(asked)])
        self.means = self.data = (queries, np.empty(0), cells, means, bins.guesses)
        if on == "trials":
            pairs = np.column_stack([answers.asked, bins.of(answers.values)])
            cells, counts = np.unique(pairs, axis=0, return_counts=True)
            self.data = (queries, bins.edges, cells, counts.astype(float), bins.guesses)
        lowest = {name: each.low for name, each in self.parameters.items()}
        self.ends = lowest, {name: each.high for name, each in self.parameters.items()}
        # Jumps of the walk that are rarer than this change no chance by much.
        lapse = model.theta(self.design, lowest)[layout.LAPSE] if on == "trials" else 1
        self.tail = 1e-6 * lapse + 1e-18

    def __call__(
        self, counts: Mapping[str, float], start: Mapping[str, float] | None, thorough: bool
    ) -> Optimum:
        ends = np.array([self.model.theta(self.design, {**end, **counts}) for end in self.ends])
        box = stretched(ends)
        free = self._free(box)
        starts = [] if start is None else [stretched(self.model.theta(self.design, start))]
        if thorough:
            points = [(0.0, x) for x in [*starts, *self._starts(N_STARTS - len(starts))]]
            rounds, tolerance = ROUNDS, TOLERANCE
        else:
            for x in starts:
                x[BELIEFS:] = x[BELIEFS:].clip(-START_LOG_ODDS, START_LOG_ODDS)
            points = [(0.0, x) for x in [*starts, *self._starts(1)]]
            rounds, tolerance = ((2, 3), (1, ROUGH_STEPS)), ROUGH_TOLERANCE
        theta = ends[0].copy()
        for n_kept, n_steps in rounds:
            points = [
                self._descend(theta, x, box, free, tolerance, n_steps) for _, x in points[:n_kept]
            ]
            points.sort(key=lambda point: point[0])
        loss, _ = self._descend(theta, points[0][1], box, free, tolerance, 0)
        return Optimum(loss, self.model.values(self.design, theta.clip(*ends)))

    def _descend(
        self, theta: Floats, x: Floats, box: Floats, free: Integers, tolerance: float, n_steps: int
    ) -> tuple[float, Floats]:
        from hunchlab.model.events.kernels import descend

        if self.model.kind == layout.WALK:  # Its loss has a kink at c = 0: stay on one side.
            box = box.copy()
            box[int(np.signbit(x[layout.C])), layout.C] = np.copysign(0, x[layout.C])
        x = x.clip(box[0], box[1])
        kind, data = self.model.kind, self.data
        return descend(kind, theta, x, box, free, data, self.tail, tolerance, n_steps), x

    def _free(self, box: Floats) -> Integers:
        """As `descend` takes it."""
        shared = np.flatnonzero(box[0, :BELIEFS] < box[1, :BELIEFS]).tolist()
        rows = [(at, -1, turn) for turn, at in enumerate(shared)]
        first = BELIEFS
        for names in self.design.sets.values():
            rows += [(first + i, first, len(shared) + i) for i in range(len(names))]
            first += len(names)
        return np.array(sorted(rows, key=lambda row: row[2]), dtype=np.int64)

    def _starts(self, count: int) -> Iterator[Floats]:
        """The beliefs that the means suggest, and then ever more distant ones."""
        for number, shares in enumerate(_spread(len(self._suggested))[:count]):
            x = self._suggested.copy()
            for at, (low, high) in _START_BOX.items():
                x[at] = low + shares[at] * (high - low)
            x[layout.C] *= (-1) ** number
            x[BELIEFS:] += (2 * shares[BELIEFS:] - 1) * 6 * (number // 2) / (N_STARTS // 2)
            yield x

    @cached_property
    def _suggested(self) -> Floats:
        """The Bayesian Sampler's fit to the means."""
        from hunchlab.model.events.kernels import descend

        theta = np.zeros(len(self.design.names))
        theta[[layout.SAMPLES, layout.COMPOUND_SAMPLES]] = 1
        box = np.zeros((2, len(theta)))
        box[:, BELIEFS:] = [[-START_LOG_ODDS], [START_LOG_ODDS]]
        box[1, layout.D] = np.log1p(0.3)
        x = box.mean(axis=0)
        descend(layout.BAYESIAN, theta, x, box, self._free(box), self.means, 0.0, 1.0, ROUGH_STEPS)
        return np.asarray(x)


_START_BOX = {at: np.log1p(ends) for at, ends in START_RANGES.items()}


@cache
def _spread(n_dimensions: int) -> Floats:
    """Points in the unit cube, of which the first two are its centre."""
    points = np.random.default_rng(0).random((N_STARTS, n_dimensions))
    points[:2] = 0.5
    return points
