"""What `analyze` returns: the findings of all datasets as tidy tables, and their CSV files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hunchlab.analysis import mixed, ttests
from hunchlab.analysis.dataset import Dataset
from hunchlab.analysis.findings import Findings
from hunchlab.analysis.mixed import MixedFit
from hunchlab.analysis.reading import Source
from hunchlab.experiments.columns import spreadsheet_text

FILES = {
    "ttests": "ttests.csv",
    "mixed": "mixed.csv",
    "variances": "variances.csv",
    "fit": "fit.csv",
    "means": "means.csv",
    "item_means": "item-means.csv",
    "exclusions": "exclusions.csv",
    "attrition": "attrition.csv",
}
_FIT_COLUMNS = ["hidden", "samples", "samples_low", "samples_high", "hidden_low", "hidden_high"]


@dataclass(frozen=True, repr=False)
class Results:
    """Each table starts with `study` and ends with `simulated`. See docs/analysis.md."""

    findings: Sequence[Findings]
    sources: Sequence[Source]
    seed: int
    report: Path | None = None

    def __repr__(self) -> str:
        studies = ", ".join(found.dataset.name for found in self.findings)
        return f"<Results of {studies}: {', '.join(FILES)}>"

    @property
    def simulated(self) -> bool:
        return any(found.dataset.simulated for found in self.findings)

    @property
    def notes(self) -> list[str]:
        """What the reader of any of the tables should know."""
        return list(dict.fromkeys(self._notes()))

    @property
    def ttests(self) -> pd.DataFrame:
        return _stack(((f.dataset, f.tests.ttests) for f in self.findings), ttests.COLUMNS)

    @property
    def mixed(self) -> pd.DataFrame:
        return _stack(((d, fit.coefficients()) for d, fit in self._mixed_fits()), mixed.COLUMNS)

    @property
    def variances(self) -> pd.DataFrame:
        return _stack((dataset, fit.variances()) for dataset, fit in self._mixed_fits())

    @property
    def fit(self) -> pd.DataFrame:
        rows = (
            (f.dataset, pd.DataFrame([f.fit.row() | {"note": " ".join(f.fit.notes)}]))
            for f in self.findings
            if f.fit
        )
        return _stack(rows, _FIT_COLUMNS).astype(dict.fromkeys(_FIT_COLUMNS, "Int64"))

    @property
    def means(self) -> pd.DataFrame:
        return _stack((f.dataset, f.means.drop(columns="points")) for f in self.findings)

    @property
    def item_means(self) -> pd.DataFrame:
        return _stack((f.dataset, f.items) for f in self.findings if f.items is not None)

    @property
    def exclusions(self) -> pd.DataFrame:
        return _stack((f.dataset, f.dataset.filtered.counts) for f in self.findings)

    @property
    def attrition(self) -> pd.DataFrame:
        return _stack((f.dataset, f.attrition) for f in self.findings)

    def write_tables(self, folder: Path) -> None:
        for name, file in FILES.items():
            write_table(getattr(self, name), folder / file)

    def _mixed_fits(self) -> list[tuple[Dataset, MixedFit]]:
        return [(f.dataset, f.tests.mixed) for f in self.findings if f.tests.mixed]

    def _notes(self) -> Iterator[str]:
        for found in self.findings:
            yield from found.dataset.notes
            if found.dataset.answers.empty:
                yield f"{found.dataset.name} has no answers left after timeouts and exclusions."
            elif found.fit_gap:
                yield found.fit_gap


def _stack(
    tables: Iterable[tuple[Dataset, pd.DataFrame]], columns: Sequence[str] = ()
) -> pd.DataFrame:
    labelled = [
        table.assign(study=dataset.name, simulated=dataset.simulated) for dataset, table in tables
    ]
    if not labelled:
        return pd.DataFrame(columns=["study", *columns, "simulated"])
    whole = pd.concat([table for table in labelled if len(table)] or labelled, ignore_index=True)
    return whole[["study", *whole.columns.drop(["study", "simulated"]), "simulated"]]


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which no label can act as a spreadsheet formula."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        labels = {x: spreadsheet_text(x) for x in table[name].unique() if isinstance(x, str)}
        if any(label != safe for label, safe in labels.items()):
            table[name] = table[name].map(labels)
    table.to_csv(path, index=False)
