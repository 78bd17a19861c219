"""From a model's shares of the options to the answers that a question takes."""

import numpy as np

from hunchlab.experiments.responses.allocate import Allocate
from hunchlab.experiments.responses.options import OptionsQuestion
from hunchlab.model.arrays import Floats


def whole_amounts(shares: Floats, question: OptionsQuestion) -> Floats:
    """`shares[row, option]` of the question's total, or of one choice, by largest remainder."""
    total = question.total if isinstance(question, Allocate) else 1
    amounts, remainders = np.divmod(total * shares / shares.sum(axis=1, keepdims=True), 1)
    ranks = (-remainders).argsort(axis=1).argsort(axis=1)
    return np.asarray(amounts + (ranks < total - amounts.sum(axis=1, keepdims=True)))


def as_answer(amounts: Floats, question: OptionsQuestion) -> str | dict[str, int]:
    if isinstance(question, Allocate):
        return dict(zip(question.names, map(int, amounts), strict=True))
    return question.names[amounts.argmax()]
