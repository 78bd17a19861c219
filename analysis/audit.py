"""The results of `robustness`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.reading import Source
from hunchlab.analysis.modeling import cross_validation
from hunchlab.analysis.modeling.cross_validation import CrossValidation
from hunchlab.analysis.multiverse.conclusions import summarise
from hunchlab.analysis.multiverse.refits import Subject
from hunchlab.analysis.results import stack
from hunchlab.model.interface import Model

FILES = {
    "specifications": "robustness.csv",
    "conclusions": "robustness-conclusions.csv",
    "comparison": "robustness-comparison.csv",
}


@dataclass(frozen=True, repr=False)
class Audit:
    """The tables that docs/robustness.md describes, and a sentence for all that was `not_run`."""

    subjects: list[Subject]
    specifications: pd.DataFrame
    within: dict[Subject, CrossValidation]
    between: list[tuple[Dataset, pd.DataFrame]]
    not_run: list[str]
    sources: Sequence[Source]
    seed: int
    report: Path | None = None

    def __repr__(self) -> str:
        studies = ", ".join(subject.dataset.name for subject in self.subjects)
        return f"<Audit of {studies}: {', '.join(FILES)}>"

    @property
    def model(self) -> Model:
        """The first study's. The others have one of the same kind."""
        return self.subjects[0].fit.model

    @property
    def conclusions(self) -> pd.DataFrame:
        return summarise(self.specifications, self.model.choices)

    @property
    def comparison(self) -> pd.DataFrame:
        within = [(subject.dataset, each.table) for subject, each in self.within.items()]
        return stack([*within, *self.between], cross_validation.COLUMNS)
