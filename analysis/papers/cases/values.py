"""Each published figure beside the one that our model gives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from hunchlab.analysis.papers.cases import setups
from hunchlab.model.cases import everyday
from hunchlab.model.cases.balance_beam import chance_wrong, flip_noise
from hunchlab.model.cases.reference_game import MAXIMISE, listener_bets
from hunchlab.model.cases.squeaky_balls import all_squeak


class Value(NamedTuple):
    quantity: str
    published: float | None
    value: float
    note: str = ""


def case_values() -> pd.DataFrame:
    by_case = {
        "reference_game": _reference_game(),
        "squeaky_balls": _squeaky_balls(),
        "balance_beam": _balance_beam(),
        "everyday": _everyday(),
    }
    rows = [(case, *value) for case, values in by_case.items() for value in values]
    return pd.DataFrame(rows, columns=["case", *Value._fields])


def _reference_game() -> Iterator[Value]:
    choices = [
        ("proportional speaker and listener", 0.43, setups.OBJECTS, {}),
        ("maximising listener", 0, setups.OBJECTS, {"listener": MAXIMISE}),
        ("maximising speaker", 1, setups.OBJECTS, {"speaker": MAXIMISE}),
        ("with the word round", 0.55, setups.OBJECTS_WITH_ROUND, {}),
    ]
    for label, figure, objects, rules in choices:
        bets = listener_bets(objects, "blue", salience=setups.SALIENCE, **rules)
        yield Value(f"P(left | blue), {label}", figure, bets["left"])


def _squeaky_balls() -> Iterator[Value]:
    for label, (strategies, figures) in setups.STRATEGIES.items():
        for (name, share), figure in zip(setups.BLUE_SHARES.items(), figures, strict=True):
            yield Value(
                f"P(all squeak), {name} blue, {label}", figure, all_squeak(share, strategies)
            )


def _balance_beam() -> Iterator[Value]:
    sd = setups.BEAM_SD
    for number, beam in setups.BEAMS.items():
        yield Value(
            f"P(wrong), case {number}, both SDs {sd}",
            setups.CHANCE_WRONG[number],
            chance_wrong(beam, distance_sd=sd, weight_sd=sd),
            "Published as an upper bound." if number == 2 else "",
        )
    for number, (noisy, figures) in setups.FLIPS.items():
        for other_sd, figure in figures.items():
            yield Value(
                f"{noisy} SD that flips case {number}, other SD {other_sd}",
                figure,
                flip_noise(setups.BEAMS[number], noisy, other_sd=other_sd),
                "Published as a crude estimate." if other_sd else "",
            )


def _everyday() -> Iterator[Value]:
    for label, law in setups.LAWS.items():
        total = everyday.predict_total(10, everyday.power_law(1), law=law)
        yield Value(f"total given 10, power-law prior (exponent 1), {label}", None, total)
    lines, judged = np.array(setups.POEM_LINES), np.array(setups.JUDGED_REMAINDER)
    note = "From the supplement's Table 1."
    for label, predicted in setups.PREDICTED_REMAINDER.items():
        for scale, offset in (("totals", lines), ("remainders", 0)):
            r = np.corrcoef(judged + offset, np.add(predicted, offset))[0, 1]
            yield Value(f"r on poems' {scale}, {label}", None, r, note)
    r = np.corrcoef(judged + lines, lines)[0, 1]
    yield Value("r on poems' totals, repeating the line number", None, r, note)
