"""The event models' fast path: compiled descents from several starts, for one person's answers."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from operator import itemgetter
from typing import NamedTuple, Protocol

import numpy as np

from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.events import layout
from hunchlab.model.events.layout import BELIEFS, Bins, Design, stretched
from hunchlab.model.interface import Answers, Optimum, Parameter, Target


class Plan(NamedTuple):
    """A few steps from each start; then, in each round, so many of the best take so many more."""

    n_starts: int
    first_steps: int
    rounds: tuple[tuple[int, int], ...]
    tolerance: float


ROUGH = Plan(1, 3, ((1, 20),), 0.05)
FROM_START = Plan(8, 3, ((3, 6), (2, 100)), 1e-4)
FROM_NOTHING = Plan(20, 3, ((7, 6), (3, 100)), 5e-4)
# The first steps keep beliefs within these log odds, and the walk's drift above this. Beyond, the
# beliefs have too little slope to leave a poor start.
START_LOG_ODDS, START_DRIFT = 3.5, 3.0
# So many starts take the beliefs that the means suggest. All have settings between these.
N_SUGGESTED = 4
START_RANGES = {
    layout.D: (0.01, 0.3),
    layout.EXTRA_D: (0, 0.1),
    layout.RESPONSE_SD: (2, 25),
    layout.LAPSE: (0.01, 0.2),
    layout.A: (4, 40),
    layout.B: (0, 8),
    layout.C: (0.5, 10),
}

# A prior moves the few values that a count can give, so the loss has a minimum wherever they meet
# the answers. So d is also held at each of these, for so many steps.
START_SHIFTS, HELD_STEPS = (0, 0.05, 0.1, 0.25), 10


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
        self.is_shifted = on == "trials" and model.kind != layout.NOISE
        lowest = {name: each.low for name, each in self.parameters.items()}
        self.ends = lowest, {name: each.high for name, each in self.parameters.items()}
        # Jumps of the walk that are rarer than this change no chance by much.
        lapse = model.theta(self.design, lowest)[layout.LAPSE] if on == "trials" else 1
        self.tail = 1e-6 * lapse + 1e-14

    def __call__(
        self, counts: Mapping[str, float], start: Mapping[str, float] | None, thorough: bool
    ) -> Optimum:
        ends = np.array([self.model.theta(self.design, {**end, **counts}) for end in self.ends])
        box = stretched(ends)
        free = self._free(box)
        starts = [] if start is None else [stretched(self.model.theta(self.design, start))]
        plan = ROUGH if not thorough else FROM_START if starts else FROM_NOTHING
        theta, inner = ends[0].copy(), _inner(box)

        def descend(x: Floats, box: Floats, n_steps: int) -> tuple[float, Floats]:
            return self._descend(theta, x, box, free, plan.tolerance, n_steps)

        others = list(self._starts(plan.n_starts))
        points = [descend(x, inner, plan.first_steps) for x in others]
        for d in START_SHIFTS if self.is_shifted and box[1, layout.D] else ():
            held = inner.copy()
            held[:, layout.D] = min(np.log1p(d), box[1, layout.D])
            points.append(descend(others[0], held, HELD_STEPS))
        points += [descend(x, box if thorough else inner, plan.first_steps) for x in starts]
        for n_kept, n_steps in plan.rounds:
            points.sort(key=itemgetter(0))
            points = [descend(x, box, n_steps) for _, x in points[:n_kept]]
        loss, x = min(points, key=itemgetter(0))
        if thorough and self.model.kind == layout.WALK:  # Each side of c = 0 has a minimum.
            mirrored = x.copy()
            mirrored[layout.C] *= -1
            loss, x = min((loss, x), descend(mirrored, box, n_steps), key=itemgetter(0))
        if thorough:  # This leaves `theta` at the best point.
            descend(x, box, 0)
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
        """The beliefs that the means suggest, and then extreme ones."""
        for number, shares in enumerate(_spread(len(self._suggested))[:count]):
            x = self._suggested.copy()
            for at, (low, high) in _START_BOX.items():
                x[at] = low + shares[at] * (high - low)
            x[layout.C] *= (-1) ** number
            if number >= N_SUGGESTED:  # Each pair of starts is in another corner.
                signs = number // 2 >> np.arange(len(x) - BELIEFS) % 3 & 1
                x[BELIEFS:] = (2 * signs - 1) * (1 + 2 * shares[BELIEFS:])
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
        descend(layout.BAYESIAN, theta, x, box, self._free(box), self.means, 0.0, 1.0, 20)
        return np.asarray(x)


_START_BOX = {at: np.log1p(ends) for at, ends in START_RANGES.items()}


@cache
def _spread(n_dimensions: int) -> Floats:
    """Points in the unit cube, of which the first two are its centre."""
    points = np.random.default_rng(0).random((FROM_NOTHING.n_starts, n_dimensions))
    points[:2] = 0.5
    return points


def _inner(box: Floats) -> Floats:
    inner = box.copy()
    inner[:, BELIEFS:] = box[:, BELIEFS:].clip(-START_LOG_ODDS, START_LOG_ODDS)
    inner[0, layout.A] = min(np.log1p(START_DRIFT), box[1, layout.A])
    return inner
