"""Whether each kind of result is planned or exploratory. Without a frozen plan it has no label."""

from collections.abc import Sequence

import pandas as pd

from hunchlab.analysis.data.adherence import COMPARISON, EVERY_TEST, JOINT_FIT, MODEL
from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.extensions import Extension
from hunchlab.analysis.stats.contrasts import FACTORIAL

PLANNED, EXPLORATORY = "planned", "exploratory"


def of_test(dataset: Dataset, test: str) -> str:
    """The label of one of `analysis.tests`."""
    formula = ["mixed_model"] if test == "likelihood_ratios" else []
    return _label([dataset], [EVERY_TEST, test, *formula])


def of_hypotheses(dataset: Dataset, family: str, *, in_mixed_model: bool = False) -> str:
    """The label of one family of hypotheses, whose tests do not depend on the baseline."""
    return _label([dataset], [family, *["mixed_model"] * in_mixed_model])


def hypotheses_with_status(dataset: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """With a `status` for the tests on participants' means, and a `mixed_status`."""
    own = [of_hypotheses(dataset, family) for family in table["analysis"]]
    mixed = [of_hypotheses(dataset, family, in_mixed_model=True) for family in table["analysis"]]
    table = table.assign(
        status=pd.array(own, dtype="str"), mixed_status=pd.array(mixed, dtype="str")
    )
    return table.assign(mixed_status=table["mixed_status"].where(table["mixed_p"].notna(), ""))


def of_fit(dataset: Dataset, *tests: str) -> str:
    """The label of the model's fit, to the subgroups of these `analysis.tests` if any are given."""
    return _label([dataset], [MODEL, *tests])


def of_comparison(dataset: Dataset, other: Dataset, *, of_fits: bool = False) -> str:
    """The label of `dataset` against `other`, which only the former's plan can have planned."""
    rests_on = [MODEL if of_fits else EVERY_TEST]
    own = _label([dataset], [*rests_on, COMPARISON.format(other.study_name)])
    return _label([dataset, other], rests_on) if own == PLANNED else own


def of_joint_fit(datasets: Sequence[Dataset]) -> str:
    names = {dataset.study_name for dataset in datasets}
    label = _label(datasets, [MODEL, *map(JOINT_FIT.format, names)])
    asked = any(d.adherence and {d.study_name, *d.plan.joint_fit_with} == names for d in datasets)
    return EXPLORATORY if label and not asked else label


def of_extension(dataset: Dataset, extension: Extension) -> str:
    tests = of_test(dataset, extension.name)
    return _of_section(tests, of_fit(dataset, extension.name)) if extension.refits() else tests


def of_comparison_section(dataset: Dataset, other: Dataset) -> str:
    return _of_section(of_comparison(dataset, other), of_comparison(dataset, other, of_fits=True))


def _of_section(tests: str, fits: str) -> str:
    """The label of a part of the report that holds both tests and fits of the model."""
    return tests if tests == fits else f"tests {tests}, model fits {fits}"


def with_status(
    dataset: Dataset, tests: pd.DataFrame, *, main: str = "mixed_model"
) -> pd.DataFrame:
    """A table of tests with a `status` for each row. `main` asked for its `mixed_model` rows."""
    asked_by = {name: each.name for each in dataset.extensions for name in each.analyses}
    asked_by |= {"mixed_model": main, FACTORIAL: "contrasts"}
    status = [of_test(dataset, asked_by.get(name, name)) for name in tests["analysis"]]
    return tests.assign(status=pd.array(status, dtype="str"))


def _label(datasets: Sequence[Dataset], rests_on: Sequence[str]) -> str:
    held = [dataset.adherence for dataset in datasets if dataset.adherence]
    if not held:
        return ""
    return EXPLORATORY if any(each.touches(rests_on) for each in held) else PLANNED
