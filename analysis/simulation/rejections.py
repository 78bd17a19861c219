"""The p-values of a study's planned tests in simulated samples."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hunchlab.analysis.data.dataset import Dataset, make_dataset, make_datasets
from hunchlab.analysis.simulation.keyed import mean_bonus_cents
from hunchlab.analysis.simulation.simulator import simulate, simulate_samples
from hunchlab.analysis.stats.anova import anova_rows
from hunchlab.analysis.stats.combinations import planned_combinations
from hunchlab.analysis.stats.contrasts import planned_contrasts
from hunchlab.analysis.stats.hypotheses import run_hypotheses
from hunchlab.analysis.stats.mixed import MixedFit
from hunchlab.analysis.stats.planned import RepeatedTests, Tests, fit_of_means
from hunchlab.analysis.stats.ttests import Row, ttest_rows
from hunchlab.errors import HunchlabError
from hunchlab.experiments.section import suggest
from hunchlab.experiments.study import Study

T_TEST, MIXED, F_TEST, RATIO = TESTS = ("t-test", "mixed model", "F test", "likelihood ratio")
KEYS = ["participants", "test", "analysis", "term"]
EQUIVALENCE = "equivalence"

# A test, its analysis and its term; then its p-value before and after Holm's adjustment.
Outcome = tuple[str, str, str, float, float]


@dataclass(frozen=True)
class Asked:
    """Which of the plan's tests are wanted: those of these kinds, and of any `terms`."""

    tests: Collection[str] = TESTS
    terms: Collection[str] = ()


def simulate_tests(
    study: Study, asked: Asked, size: int, numbers: range, seed: int
) -> pd.DataFrame:
    """A row for each simulation and test. The simulations share one design.

    Each one's seed depends only on its place.
    """
    sequences = (np.random.SeedSequence([seed, size, number]) for number in numbers)
    seeds = [int(each.generate_state(1, "uint64")[0]) for each in sequences]
    trials, rows = simulate_samples(study, size, seeds), []
    cost_cents = size * study.pay.base_cents + mean_bonus_cents(study, trials, len(seeds))
    run_tests = RepeatedTests()
    for dataset in make_datasets(trials, study, len(seeds)):
        outcomes = _outcomes(dataset, asked, run_tests)
        rows += [(size, *each, cost_cents) for each in outcomes if each[0] in asked.tests]
    table = pd.DataFrame(rows, columns=[*KEYS, "p", "p_holm", "cost_cents"])
    if table.empty:
        kinds = "test" if asked.tests == TESTS else " or ".join(asked.tests)
        raise HunchlabError(
            f"{study.name} plans no {kinds}. Give it a hypothesis, or two conditions and "
            "analysis.tests."
        )
    return table[table["term"].isin(asked.terms)] if asked.terms else table


def narrowed(study: Study, asked: Asked, size: int) -> Asked:
    """Without the kinds of test that have none of the terms, as a sample of `size` shows.

    It refuses a term that no test has, and a hypothesis that the design cannot test.
    """
    if study.analysis.hypotheses:
        for each in planned_combinations(make_dataset(simulate(study, size), study)):
            if each.gap:
                raise HunchlabError(f"{each.hypothesis.text} cannot be tested. {each.gap}")
    if not set(asked.terms) - set(study.analysis.hypotheses):
        return asked
    table = simulate_tests(study, replace(asked, terms=()), size, range(1), 0)
    known = table["term"].unique()
    for term in set(asked.terms).difference(known):
        raise HunchlabError(f"No planned test has the term {term!r}. {suggest(term, known)}")
    return replace(asked, tests=tuple(table["test"][table["term"].isin(asked.terms)].unique()))


def _outcomes(dataset: Dataset, asked: Asked, run_tests: RepeatedTests) -> Iterator[Outcome]:
    plan, fit = dataset.plan, None
    if asked.terms and set(asked.terms) <= set(plan.hypotheses):
        # The mixed model tests hypotheses only where items vary.
        is_wanted = MIXED in asked.tests and "mixed_model" in plan.tests
        if is_wanted and dataset.answers["item"].nunique() > 1:
            fit = fit_of_means(dataset)
        yield from _hypotheses(dataset, fit)
        return
    unwanted = {
        "contrasts": T_TEST not in asked.tests,
        "likelihood_ratios": RATIO not in asked.tests,
    }
    tests = [test for test in plan.tests if not unwanted.get(test)]
    if tests != plan.tests:
        dataset = replace(dataset, plan=plan.model_copy(update={"tests": tests}))
    if tests and set(asked.tests) != {T_TEST}:
        run = run_tests(dataset)
        fit = run.of_means
        yield from _rows(T_TEST, ttest_rows(run.contrasts, t_only=True))
        yield from _model_outcomes(run, dataset, asked)
        for moderator in run.moderated:
            yield from _rows(MIXED, run.interaction_rows(moderator), moderator)
        yield from ((RATIO, each.analysis, each.term, each.p, each.p) for each in run.ratios)
    elif tests:
        yield from _rows(T_TEST, ttest_rows(planned_contrasts(dataset), t_only=True))
    if plan.hypotheses or "event" in dataset.trials:
        yield from _hypotheses(dataset, fit)


def _model_outcomes(run: Tests, dataset: Dataset, asked: Asked) -> Iterator[Outcome]:
    """The F tests, and each level against its factor's first, averaged over the other factors."""
    if run.mixed is None:
        return
    names, analysis = dataset.variables, "mixed_model"
    if F_TEST in asked.tests:
        rows = (row | {"term": names.respelled(row["term"])} for row in anova_rows(run.mixed))
        yield from _rows(F_TEST, rows, analysis)
    if run.margins is None:
        yield from ((MIXED, analysis, name, np.nan, np.nan) for name in dataset.conditions[1:])
    elif MIXED in asked.tests:
        for row in run.margins.contrast_rows():
            factor, level = row["factor"], row["level"]
            term = level if factor == names.factor else f"{names.spelled(factor)}[{level}]"
            if not row["held"]:
                yield MIXED, analysis, term, row["p"], row["p_holm"]


def _rows(test: str, rows: Iterable[Row], analysis: str | None = None) -> Iterator[Outcome]:
    """Tests without a `p_holm` are not adjusted."""
    for row in rows:
        p: float = row.get("p", np.nan)
        yield test, analysis or row["analysis"], row["term"], p, row.get("p_holm", p)


def _hypotheses(dataset: Dataset, fit: MixedFit | None) -> Iterator[Outcome]:
    """One with a bound succeeds by showing equivalence."""
    for row in run_hypotheses(dataset, fit, t_only=True).rows:
        for test, own in [(T_TEST, ""), *[(MIXED, "mixed_")] * pd.notna(row.get("mixed_p"))]:
            names = ("p_equivalence",) * 2 if row["bound"] else ("p", "p_holm")
            p, p_holm = (row.get(own + name, np.nan) for name in names)
            yield test, EQUIVALENCE if row["bound"] else row["analysis"], row["term"], p, p_holm
