"""What `recover` finds, as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hunchlab.analysis.individual.results import ModelFits
from hunchlab.analysis.individual.standings import standings

FILES = {
    "confusion": "recovery-confusion.csv",
    "parameters": "recovery-parameters.csv",
    "estimates": "recovery-estimates.csv",
}
# A fit stops about this near to a bound, so an interval this near to the truth covers it.
SLACK = 1e-6

# Each simulated participant's true values, by parameter.
Truths = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """docs/recovery.md explains each table. `fits` and `truths` are by the model that answered."""

    study: str
    fits: Mapping[str, ModelFits]
    truths: Mapping[str, Truths]
    notes: Sequence[str]
    seed: int
    report: Path | None = None

    def __repr__(self) -> str:
        return f"<Recovery in {self.study}: {', '.join(FILES)}>"

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """A row for each model that answered and each that was fitted, compared by BIC."""
        parts = []
        for name, fits in self.fits.items():
            table, n = standings(fits.by_participant, "bic", name), len(self.truths[name])
            columns = {
                "participants": n,
                "share_best": table["best"] / n,
                "share_ahead": table["ahead"],
                "bic_behind": table["behind"],
                **table[["ci_low", "ci_high", "is_beaten"]],
                "wins": table["behind"] == table["behind"].min(),
            }
            parts.append(pd.DataFrame(columns).loc[list(self.fits)])
        table = pd.concat(parts, keys=list(self.fits), names=["true_model", "model"])
        return self._labelled(table.reset_index())

    @property
    def not_told_apart(self) -> list[tuple[str, str]]:
        """Each true model with each rival that it does not clearly beat over the whole sample."""
        rows = self.confusion.query("true_model != model and not is_beaten")
        return list(zip(rows["true_model"], rows["model"], strict=True))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each person's estimates under the model that answered for them, beside the `truth`."""
        table = pd.concat(f.estimates[f.estimates["model"] == n] for n, f in self.fits.items())
        keys = table[["model", "participant", "parameter"]].itertuples(index=False)
        truth = [self.truths[model][person].get(name, np.nan) for model, person, name in keys]
        return table.assign(truth=truth).dropna(subset="truth").reset_index(drop=True)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """How well each parameter comes back. A model's beliefs are pooled."""
        groups = self.by_parameter()
        rows = [{"model": m, "parameter": p, **_accuracy(own)} for (m, p), own in groups.items()]
        return self._labelled(pd.DataFrame(rows))

    def by_parameter(self) -> dict[tuple[str, str], pd.DataFrame]:
        table = self.estimates
        names = table["parameter"].mask(table["is_belief"], "beliefs")
        return dict(iter(table.groupby([table["model"], names], sort=False)))

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(study=self.study, simulated=True)[["study", *table, "simulated"]]


def _accuracy(rows: pd.DataFrame) -> dict[str, float]:
    """Medians and ranks, since a count that is not identified may come back as any size."""
    truth, value = rows["truth"], rows["value"]
    varies = min(truth.nunique(), value.nunique()) > 1
    return {
        "estimates": len(rows),
        "median_truth": truth.median(),
        "median_error": (value - truth).median(),
        "median_absolute_error": (value - truth).abs().median(),
        "rank_correlation": truth.rank().corr(value.rank()) if varies else np.nan,
        "coverage": truth.between(rows["low"] - SLACK, rows["high"] + SLACK).mean(),
        "share_not_identified": 1 - rows["is_identified"].mean(),
    }
