"""One participant's trials, in the order in which they are shown."""

from dataclasses import dataclass
from random import Random

from hunchlab.experiments.assignment import assign
from hunchlab.experiments.questions import Question
from hunchlab.experiments.study import DigitLoad, Study


@dataclass(frozen=True)
class Trial:
    """Trial 0 is the practice; the others count from 1."""

    trial: int
    question: Question
    digits: tuple[int, ...] = ()
    probe: int | None = None

    @property
    def is_practice(self) -> bool:
        return self.trial == 0


def make_timeline(study: Study, slot: int, *, seed: int | str, rng: Random) -> list[Trial]:
    """The practice, if any, and then the trials of `slot`.

    `seed` is the same for all of a study's participants, and balances them. `rng` is this
    participant's own: it draws the order and the digits.
    """
    questions = assign(study, slot, seed=seed)
    rng.shuffle(questions)
    numbered = list(enumerate(questions, start=1))
    if study.practice_question is not None:
        numbered.insert(0, (0, study.practice_question))
    load = study.digit_load
    if load is None:
        return [Trial(number, question) for number, question in numbered]
    return [Trial(number, question, *draw_digits(load, rng)) for number, question in numbered]


def draw_digits(load: DigitLoad, rng: Random) -> tuple[tuple[int, ...], int]:
    """Digits and a probe. One digit is kept back as the foil, so a load over nine repeats."""
    foil, *pool = rng.sample(range(10), 10)
    digits = pool[: load.length]
    while len(digits) < load.length:
        # The same digit twice running would look like one.
        digits.append(rng.choice([digit for digit in pool if digit != digits[-1]]))
    return tuple(digits), rng.choice(digits) if rng.random() < load.probe_match_rate else foil
