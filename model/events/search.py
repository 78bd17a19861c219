"""The event models' fast path: compiled descents from several starts, for one person's answers."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from operator import itemgetter
from typing import NamedTuple, Protocol

import numpy as np

from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.events import layout
from hunchlab.model.events.layout import BELIEFS, Bins, Design, stretched, unstretched
from hunchlab.model.interface import Answers, Optimum, Parameter, Target


class Plan(NamedTuple):
    """A few steps from each start; then, in each round, so many of the best take so many more.

    A count model also starts from the `n_dips` lowest dips of a scan at each response SD.
    """

    n_starts: int
    n_dips: int
    first_steps: int
    rounds: tuple[tuple[int, int], ...]
    tolerance: float


# By whether the loss is rough at these counts, and whether the search is to be thorough.
PLANS = {
    (False, False): Plan(1, 0, 2, ((1, 20),), 0.05),
    (False, True): Plan(12, 1, 3, ((4, 6), (2, 100)), 1e-4),
    (True, False): Plan(0, 1, 3, ((2, 3), (1, 20)), 0.05),
    (True, True): Plan(20, 3, 3, ((7, 6), (2, 100)), 1e-4),
}
FROM_NOTHING = Plan(20, 3, 3, ((7, 6), (3, 100)), 5e-4)
# Means leave long flat valleys, in which a descent may stall short of the minimum.
FROM_NOTHING_ON_MEANS = FROM_NOTHING._replace(rounds=((7, 6), (5, 100)))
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

# A count gives few values, which a prior moves. With little response noise the loss dips wherever
# they meet the answers, and no slope leads there. So it is scanned at each of these response SDs,
# with d in steps that move the outermost value by one SD.
SCANNED_SDS = (0.8, 2.5, 10.0)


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
        self.from_nothing = FROM_NOTHING if on == "trials" else FROM_NOTHING_ON_MEANS
        self.has_dips = on == "trials" and model.kind != layout.WALK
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
        is_rough = self.has_dips and any(counts[n] <= self.parameters[n].rough_to for n in counts)
        plan = self.from_nothing if thorough and not starts else PLANS[is_rough, thorough]
        theta, inner = ends[0].copy(), _inner(box)

        def descend(x: Floats, box: Floats, n_steps: int) -> tuple[float, Floats]:
            return self._descend(theta, x, box, free, plan.tolerance, n_steps)

        others = list(self._starts(plan.n_starts))
        if self.has_dips and plan.n_dips:
            for x in others[N_SUGGESTED::2] if starts else ():  # Other beliefs, in the same dip.
                x[:BELIEFS] = starts[0][:BELIEFS]
            bases = [x.clip(*inner) for x in (*self._suggestions, *starts)]
            others += self._dips(bases, ends, plan.n_dips)
        points = [descend(x, inner, plan.first_steps) for x in others]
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

    def _dips(self, bases: list[Floats], ends: Floats, n_dips: int) -> list[Floats]:
        """The scan's lowest local minima. Each has the best beliefs among `bases`."""
        from hunchlab.model.events.kernels import scan

        is_shifted = self.model.kind != layout.NOISE
        reports = _scanned(ends[1, layout.D] * is_shifted)
        losses = np.empty((len(bases), len(reports)))
        for x, out in zip(bases, losses, strict=True):
            theta = unstretched(x).clip(*ends)
            own = reports if is_shifted else reports + np.array([theta[layout.D], 0])
            scan(self.model.kind, theta, self.data, own, out)
        least, is_new_row = losses.min(axis=0), np.diff(reports[:, 1]) != 0
        falls, rises = (is_new_row | is_so for is_so in (np.diff(least) < 0, np.diff(least) >= 0))
        places = np.flatnonzero(np.append(True, falls) & np.append(rises, True))
        places = places[least[places].argsort()]
        places = np.hstack([places[reports[places, 1] == sd][:n_dips] for sd in SCANNED_SDS])
        dips = np.array(bases)[losses.argmin(axis=0)[places]]
        dips[:, layout.RESPONSE_SD] = np.log1p(reports[places, 1])
        if is_shifted:
            dips[:, layout.D] = np.log1p(reports[places, 0])
        return list(dips)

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
        for number, shares in enumerate(_spread(len(self.design.names))[:count]):
            x = self._suggestions[0].copy()
            for at, (low, high) in _START_BOX.items():
                x[at] = low + shares[at] * (high - low)
            x[layout.C] *= (-1) ** number
            if number >= N_SUGGESTED:  # Each pair of starts is in another corner.
                signs = number // 2 >> np.arange(len(x) - BELIEFS) % 3 & 1
                x[BELIEFS:] = (2 * signs - 1) * (1 + 2 * shares[BELIEFS:])
            yield x

    @cached_property
    def _suggestions(self) -> list[Floats]:
        """The Bayesian Sampler's fit to the means, with a prior and without."""
        return [self._suggested(most_d) for most_d in (START_RANGES[layout.D][1], 0)]

    def _suggested(self, most_d: float) -> Floats:
        from hunchlab.model.events.kernels import descend

        theta = np.zeros(len(self.design.names))
        theta[[layout.SAMPLES, layout.COMPOUND_SAMPLES]] = 1
        box = np.zeros((2, len(theta)))
        box[:, BELIEFS:] = [[-START_LOG_ODDS], [START_LOG_ODDS]]
        box[1, layout.D] = np.log1p(most_d)
        x = box.mean(axis=0)
        descend(layout.BAYESIAN, theta, x, box, self._free(box), self.means, 0.0, 1.0, 20)
        x[layout.LAPSE] = _START_BOX[layout.LAPSE].mean()
        return np.asarray(x)


_START_BOX = {at: np.log1p(ends) for at, ends in START_RANGES.items()}


@cache
def _scanned(most_d: float) -> Floats:
    """As `scan` takes them."""
    return np.array([(d, sd) for sd in SCANNED_SDS for d in np.arange(0, most_d + 1e-9, sd / 100)])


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
