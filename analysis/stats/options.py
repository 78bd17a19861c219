"""Means of every question, tests of its options, and the reliability of scales.

Each participant enters a test once, by their means, however many answers they gave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.questions import Answers, Questions, Scale
from hunchlab.analysis.stats.likelihood import Array
from hunchlab.analysis.stats.ttests import t_inference

MEAN_COLUMNS = [
    *("question", "option", "factor", "level"),
    *("participants", "mean", "sd", "ci_low", "ci_high"),
]
TEST_COLUMNS = ["question", "factor", "test", "chi2", "df", "p", "participants", "note"]
SCALE_COLUMNS = [
    *("scale", "parts", "reversed", "participants", "mean", "sd"),
    *("alpha", "alpha_low", "alpha_high", "complete"),
]
BETWEEN, WITHIN, ALIKE = "between participants", "within participants", "equal means"
# With one answer from each participant, one formula gives all three.
CLASSICAL = {"choice": "Pearson", "multiple choice": "Cochran", "rank": "Friedman"}


@dataclass(frozen=True)
class Summaries:
    """A row of `means` or `tests` without a `factor` is about all of a question's answers."""

    answers: list[Answers]
    scales: list[Scale]
    means: pd.DataFrame
    tests: pd.DataFrame
    reliability: pd.DataFrame

    @property
    def scores(self) -> pd.DataFrame:
        rows = [(who, s.name, score) for s in self.scales for who, score in s.scores.items()]
        return pd.DataFrame(rows, columns=["participant", "scale", "score"])


def summarise(dataset: Dataset) -> Summaries:
    questions = Questions(dataset.origin or dataset)
    answers, scales = list(questions.answers()), questions.scales
    tests = [row for each in answers if each.kind for row in option_tests(each)]
    return Summaries(
        answers,
        scales,
        pd.DataFrame([row for each in answers for row in _means(each)], columns=MEAN_COLUMNS),
        pd.DataFrame(tests, columns=TEST_COLUMNS).astype(dict.fromkeys(("chi2", "df", "p"), float)),
        pd.DataFrame(list(map(_reliability, scales)), columns=SCALE_COLUMNS),
    )


def _means(answers: Answers) -> Iterator[tuple[Any, ...]]:
    groups = [("", "", answers.means())]
    for factor in answers.factors:
        by_level = answers.means(factor).groupby(level=factor, observed=True)
        groups += [(factor, str(level), people) for level, people in by_level]
    for factor, level, people in groups:
        for option, points in people.items():
            n, mean, sd = len(points), points.mean(), points.std()
            with np.errstate(all="ignore"):
                ends = t_inference(mean, sd / np.sqrt(n), n - 1)
            yield answers.name, option, factor, level, n, mean, sd, ends["ci_low"], ends["ci_high"]


def option_tests(answers: Answers) -> Iterator[dict[str, Any]]:
    """Whether the options differ, and whether their means depend on each factor."""
    yield {"question": answers.name, "factor": ""} | _alike(answers)
    for factor in answers.factors:
        yield {"question": answers.name, "factor": factor} | _by_factor(answers, factor)


def _alike(answers: Answers) -> dict[str, Any]:
    means = answers.means().to_numpy()
    centred, df = means - means.mean(axis=1, keepdims=True), means.shape[1] - 1
    if len(means) < len(answers.values) or answers.kind not in CLASSICAL or not centred.any():
        return _score_test(ALIKE, centred)
    chi2 = df * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return _row(CLASSICAL[answers.kind], chi2, df, len(means))


def _by_factor(answers: Answers, factor: str) -> dict[str, Any]:
    means = answers.means(factor)
    if means.index.get_level_values("participant").is_unique:
        groups = pd.get_dummies(means.index.get_level_values(factor), dtype=float)
        y, x = ((each - each.mean()).to_numpy() for each in (means, groups))
        return _score_test(BETWEEN, y, x, lost_df=1)
    complete = means.unstack(factor).dropna()
    cells = complete.to_numpy().reshape(len(complete), means.shape[1], -1 if len(complete) else 1)
    differences = cells[:, :, 1:] - cells[:, :, :1]
    return _score_test(WITHIN, differences.reshape(len(cells), -1 if len(cells) else 0))


def _score_test(
    name: str, responses: Array, predictors: Array | None = None, lost_df: int = 0
) -> dict[str, Any]:
    """Pillai's trace times the df, which is the score test of a multivariate regression.

    With one choice from each person it is the Cochran-Mantel-Haenszel test between groups, and
    the Stuart-Maxwell test (McNemar's, for two options) between two levels within people.
    """
    n_people = len(responses)
    y, x = _basis(responses), _basis(np.ones((n_people, 1)) if predictors is None else predictors)
    if n_people - lost_df <= y.shape[1] + x.shape[1]:
        note = "Too few participants have all the answers that it compares."
    elif not y.size:
        note = "The answers that it compares do not differ at all."
    else:
        chi2 = (n_people - lost_df) * np.sum((x.T @ y) ** 2)
        return _row(name, chi2, y.shape[1] * x.shape[1], n_people)
    return {"test": name, "participants": n_people, "note": note}


def _basis(matrix: Array) -> Array:
    """Orthonormal columns with the same span. Shares that sum to a total have one fewer."""
    axes, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-9 * max(1, sizes.max(initial=0))])


def _row(test: str, chi2: float, df: int, n_people: int) -> dict[str, Any]:
    numbers = {"chi2": chi2, "df": df, "p": special.chdtrc(df, chi2), "participants": n_people}
    return {"test": test, **numbers, "note": ""}


def _reliability(scale: Scale) -> tuple[Any, ...]:
    """Cronbach's alpha of those who have every part, with Feldt's interval."""
    complete, scores = scale.parts.dropna(), scale.scores
    n, k = complete.shape
    alphas = np.full(3, np.nan)
    if k > 1 and n > 2 and (total := complete.sum(axis=1).var()) > 1e-12:
        alpha = k / (k - 1) * (1 - complete.var().sum() / total)
        ratios = special.fdtri(n - 1, (n - 1) * (k - 1), [0.975, 0.025])
        alphas = np.array([alpha, *(1 - (1 - alpha) * ratios)])
    return scale.name, k, scale.n_reversed, len(scores), scores.mean(), scores.std(), *alphas, n
