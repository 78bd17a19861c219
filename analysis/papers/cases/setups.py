"""The set-ups and figures that Marcus and Davis (2013) give, mostly in their supplement."""

from typing import Literal

from hunchlab.model.cases import everyday
from hunchlab.model.cases.balance_beam import Beam

OBJECTS = {"left": ["blue", "square"], "middle": ["blue", "circle"], "right": ["green", "square"]}
OBJECTS_WITH_ROUND = OBJECTS | {"middle": [*OBJECTS["middle"], "round"]}
SALIENCE = {"left": 0.2, "middle": 0.4, "right": 0.4}

BLUE_SHARES = {"3/4": 0.75, "1/4": 0.25}
# The strategies' weights, and P(all squeak) at each of the blue shares.
STRATEGIES: dict[str, tuple[dict[str, float], tuple[float, float]]] = {
    "two strategies": ({"any": 1, "squeaky": 1}, (0.37, 0.03)),
    "three strategies, equal priors": ({"any": 1, "squeaky": 1, "blue": 1}, (0.43, 0.34)),
    "three strategies, priors 2:1:2": ({"any": 2, "squeaky": 1, "blue": 2}, (0.46, 0.40)),
}

BEAMS = {1: Beam(3, 2, 3, 4), 2: Beam(3, 1, 3, 4), 3: Beam(1, 4, 3, 1), 4: Beam(2, 4, 3, 1)}
BEAM_SD = 0.1
CHANCE_WRONG = {1: 0.05, 2: 1e-6, 3: 0.03, 4: 0.0001}
# The cue that gives the right answer, and the SD on it that flips the answer, by the other SD.
FLIPS: dict[int, tuple[Literal["distance", "weight"], dict[float, float]]] = {
    1: ("distance", {0: 1.7}),
    2: ("distance", {0: 3.7, 1: 3.7, 5: 8, 10: 10}),
    3: ("distance", {0: 1.2, 1: 1.7, 2: 2.9, 10: 10}),
    4: ("weight", {0: 1.5, 1: 1.4, 2: 2}),
}

# The paper argues for the second and third in words. Their forms and powers are ours.
LAWS: dict[str, everyday.Law] = {
    "uniform": everyday.uniform,
    "end-weighted (power 3)": everyday.end_weighted(3),
    "front-loaded (power 3)": everyday.front_loaded(3),
}
# The supplement's Table 1: the line quoted, and the number of lines judged or predicted to follow.
POEM_LINES = (2, 5, 12, 32, 67)
JUDGED_REMAINDER = (8, 10, 8, 8, 28)
PREDICTED_REMAINDER = {"uniform lines": (9, 9, 4, 11, 19), "favourite passages": (10, 7, 2, 2, 2)}
