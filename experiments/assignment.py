"""Which questions each participant gets, so that item-by-condition cells stay level.

Participants fill numbered slots. Slots go round the arms (cue set and, between participants,
condition) in a fresh random order each round. Within an arm they form Latin blocks: the items
are shuffled into a ring, each condition takes a stretch of it, and the stretches move on by
their own length from one participant to the next. So while slots fill from 0 upwards, the cells
of an arm differ by at most one, and those of different arms by at most two.
"""

import math
import random

from hunchlab.experiments.questions import Question
from hunchlab.experiments.study import Study


def assign(study: Study, slot: int, *, seed: int | str) -> list[Question]:
    """The questions of `slot`, grouped by condition. They depend on the arguments alone."""
    n_items, n_conditions = len(study.items), len(study.conditions)
    each, stretch = study.conditions_per_participant, study.trials_per_condition
    arms_per_cue_set = n_conditions // each
    n_arms = max(1, len(study.cue_sets)) * arms_per_cue_set

    turn, place = divmod(slot, n_arms)
    arm = _shuffled(n_arms, f"{seed}/round/{turn}")[place] if n_arms > 1 else 0
    cue_set, first_condition = divmod(arm, arms_per_cue_set)

    block, step = divmod(turn, n_items // math.gcd(n_items, stretch))
    ring = _shuffled(n_items, f"{seed}/arm/{arm}/block/{block}")
    questions = []
    for position in range(study.n_trials):
        item = ring[(step * stretch + position) % n_items]
        condition = first_condition + position // stretch
        questions.append(study.questions[(cue_set * n_items + item) * n_conditions + condition])
    return questions


def _shuffled(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample(range(count), count)
