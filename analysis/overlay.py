"""Fit the number of hidden objects and of samples to tidy trials."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.modeling.predictions import prediction_grid
from hunchlab.analysis.study_model import model_settings
from hunchlab.analysis.seeding import named_rng
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.fitting import (
    Totals,
    nearest_points,
    percentile_interval,
    resampled_means,
    squared_errors,
)

N_DRAWS = 2_000
MIN_PARTICIPANTS_FOR_INTERVAL = 2
FEW_PARTICIPANTS = 20
CELL_FIELDS = ("item", "condition", "cue_set", "unpacking")


@dataclass(frozen=True, eq=False)
class Fit:
    """The grid's best point, with 95% participant-bootstrap intervals where there are draws.

    `predictions` has a row for each observed cell, `loss` is the root mean squared error in scale
    points as [k in `hiddens`, N - 1], and `draws` holds each resample's best (k, N).
    """

    study: str
    hidden: int
    samples: int
    n_participants: int
    predictions: pd.DataFrame
    hiddens: tuple[int, ...]
    loss: Floats
    draws: Integers

    @property
    def hidden_low(self) -> int | None:
        return self._interval(0)[0]

    @property
    def hidden_high(self) -> int | None:
        return self._interval(0)[1]

    @property
    def samples_low(self) -> int | None:
        return self._interval(1)[0]

    @property
    def samples_high(self) -> int | None:
        return self._interval(1)[1]

    @property
    def rmse(self) -> float:
        return float(self.loss.min())

    @property
    def r(self) -> float | None:
        """The correlation of the cells' means with their predictions, if both vary."""
        pairs = self.predictions[["judgment", "prediction"]].to_numpy().T
        if pairs.shape[1] < 3 or np.ptp(pairs, axis=1).min() < 1e-9:
            return None
        return float(np.corrcoef(pairs)[0, 1])

    @property
    def hidden_held(self) -> bool:
        return len(self.hiddens) == 1

    @property
    def at_edge(self) -> bool:
        """Whether a fitted value is the smallest or the largest that was tried."""
        return bool(self._edges())

    @property
    def notes(self) -> list[str]:
        """Sentences on anything that limits what the fit shows."""
        notes = [f"The fit is on the edge of the grid: {edge}." for edge in self._edges()]
        if not self._samples_matter:
            notes.append("These predictions do not depend on the number of samples.")
        elif self.samples < self.loss.shape[1] == self.samples_high:
            notes.append(
                "The interval for the number of samples reaches the edge of the grid, so its upper "
                "end is only a bound. Raise model.max_samples to see further."
            )
        if not len(self.draws):
            notes.append("The fit has no interval, which needs two or more participants per study.")
        elif self.n_participants < FEW_PARTICIPANTS:
            notes.append(f"With {self.n_participants} participants, the intervals are rough.")
        return notes

    def row(self) -> dict[str, Any]:
        """This fit's line in `fit.csv`."""
        names = "study hidden samples samples_low samples_high hidden_low hidden_high hidden_held"
        return {n: getattr(self, n) for n in f"{names} rmse r at_edge n_participants".split()}

    @property
    def _samples_matter(self) -> bool:
        return bool(np.ptp(self.loss, axis=1).any())

    def _interval(self, column: int) -> tuple[int | None, int | None]:
        if not len(self.draws) or (column == 1 and not self._samples_matter):
            return None, None
        return percentile_interval(self.draws[:, column])

    def _edges(self) -> list[str]:
        axes = [("samples", self.samples, self.loss.shape[1])] * self._samples_matter
        axes += [("hidden", self.hidden, self.hiddens[-1])] * (not self.hidden_held)
        return [
            f"{name} = 1 is the least possible"
            if value == 1
            else f"{name} = {value:,} is the most that was tried (model.max_{name})"
            for name, value, most in axes
            if value in (1, most)
        ]


@dataclass(frozen=True)
class Difference:
    """A difference in the number of samples, with its 95% interval if both fits have one."""

    estimate: int
    low: int | None
    high: int | None


def fit_model(
    trials: pd.DataFrame,
    studies: Study | Iterable[Study],
    *,
    hidden: int | None = None,
    n_draws: int = N_DRAWS,
    seed: int = 0,
) -> Fit:
    """The least-squares fit to `trials`: one joint fit, if they come from several studies.

    `trials` needs study, participant, item, condition and judgment; missing judgments are ignored.
    `hidden` holds k at that value. Participants are resampled within their own study. Each study
    predicts with its own `[model]`, and the first sets the grid and `fit_on`.
    """
    return fit_groups({"all": trials}, studies, hidden=hidden, n_draws=n_draws, seed=seed)["all"]


def fit_groups(
    groups: Mapping[str, pd.DataFrame],
    studies: Study | Iterable[Study],
    *,
    hidden: int | None = None,
    n_draws: int = N_DRAWS,
    seed: int = 0,
) -> dict[str, Fit]:
    """`fit_model` for each group of trials, with the same resampled participants in all."""
    known = [studies] if isinstance(studies, Study) else list(studies)
    parts = {name: _by_study(trials, known) for name, trials in groups.items()}
    people = {
        study.name: pd.Index(pd.concat([rows["participant"] for rows in found]).unique())
        for study in known
        if (found := [part[study.name] for part in parts.values() if study.name in part])
    }
    return {
        name: _fit(
            [
                _cells(study, part[study.name], people[study.name].sort_values(), n_draws, seed)
                for study in known
                if study.name in part
            ],
            hidden,
        )
        for name, part in parts.items()
    }


def samples_difference(first: Fit, second: Fit) -> Difference:
    """The first fit's N minus the second's: fits of different studies, or from one `fit_groups`."""
    estimate = first.samples - second.samples
    if first.samples_low is None or second.samples_low is None:
        return Difference(estimate, None, None)
    n_draws = min(len(first.draws), len(second.draws))
    gaps = first.draws[:n_draws, 1] - second.draws[:n_draws, 1]
    return Difference(estimate, *percentile_interval(gaps))


@dataclass(frozen=True)
class _Cells:
    """One study's observed cells: their places among its questions, and their resampled means."""

    study: Study
    places: Integers
    table: pd.DataFrame
    draws: Floats
    n_participants: int


def _by_study(trials: pd.DataFrame, studies: Sequence[Study]) -> dict[str, pd.DataFrame]:
    needed = ["study", "participant", "item", "condition", "judgment"]
    if missing := [name for name in needed if name not in trials]:
        raise HunchlabError(f"The model cannot be fitted without the column {missing[0]!r}.")
    answered = trials[needed].dropna(subset="judgment")
    if answered.empty:
        raise HunchlabError("The model cannot be fitted, since no trial has a judgment.")
    if answered.isna().any(axis=None) or not answered["judgment"].between(0, 100).all():
        raise HunchlabError(
            "Each judgment must be from 0 to 100 and have a study, participant, item and condition."
        )
    parts = dict(iter(answered.groupby("study", observed=True)))
    if unknown := sorted(parts.keys() - {study.name for study in studies}):
        raise HunchlabError(
            f"The trials of {unknown[0]!r} cannot be fitted without its study file."
        )
    return parts


def _cells(study: Study, trials: pd.DataFrame, people: pd.Index, n_draws: int, seed: int) -> _Cells:
    places, table, totals = cell_totals(study, trials, people)
    n_participants = int(totals.counts.any(axis=1).sum())
    if n_participants < MIN_PARTICIPANTS_FOR_INTERVAL:
        n_draws = 0
    # A study's own stream makes its resamples the same in each group and independent of others'.
    rng = named_rng(f"resamples of {study.name}", seed)
    return _Cells(study, places, table, resampled_means(totals, n_draws, rng), n_participants)


def cell_totals(
    study: Study, trials: pd.DataFrame, people: pd.Index
) -> tuple[Integers, pd.DataFrame, Totals]:
    """The observed cells' places in `study.timeline.cells`, their means, and each person's part."""
    asked = question_places(study, trials)
    places = np.flatnonzero(np.bincount(asked))
    shape = (len(people), len(places))
    spots = people.get_indexer(trials["participant"]) * len(places) + places.searchsorted(asked)
    sums, counts = (
        np.bincount(spots, weights, shape[0] * shape[1]).reshape(shape).astype(float)
        for weights in (trials["judgment"].to_numpy(float), None)
    )
    table = pd.DataFrame(
        {"study": study.name}
        | {field: [study.timeline.cells[i].labels.get(field, "") for i in places] for field in CELL_FIELDS}
        | {"n_trials": counts.sum(axis=0).astype(int), "judgment": sums.sum(0) / counts.sum(0)}
    )
    return places, table, Totals(sums, counts)


def question_places(study: Study, trials: pd.DataFrame) -> Integers:
    """Each trial's position in `study.timeline.cells`."""
    items = list(dict.fromkeys(question.item for question in study.timeline.cells))
    codes = []
    for column, names in (("item", items), ("condition", list(study.condition_names))):
        which, labels = pd.factorize(trials[column])
        found = pd.Index(names).get_indexer([str(label) for label in labels])
        if found.min() < 0:
            raise HunchlabError(
                f"The model cannot be fitted: {study.name} has no {column} "
                f"{labels[found.argmin()]!r}. Use the study file that these data came from."
            )
        codes.append(found[which])
    return np.asarray(codes[0] * len(study.condition_names) + codes[1])


def _fit(parts: Sequence[_Cells], hidden: int | None) -> Fit:
    settings = model_settings(parts[0].study)
    hiddens = tuple(range(1, settings.max_hidden + 1)) if hidden is None else (hidden,)
    cells = pd.concat([part.table for part in parts], ignore_index=True)
    by_cell = np.concatenate(
        [prediction_grid(part.study, hiddens, settings.max_samples)[part.places] for part in parts]
    ).reshape(len(cells), -1)
    n_draws = min(len(part.draws) for part in parts)
    grid, means = by_cell, cells["judgment"].to_numpy()
    draws = np.hstack([part.draws[:n_draws] for part in parts])
    if settings.fit_on == "conditions":
        pooling = condition_weights(cells)
        grid, means, draws = pooling @ grid, pooling @ means, draws @ pooling.T
    errors = squared_errors(grid, means)
    best = int(errors.argmin())
    points = np.append(best, nearest_points(grid, draws, best)) if n_draws else np.array([best])
    row, column = np.divmod(points, settings.max_samples)
    values = np.column_stack([np.array(hiddens)[row], column + 1])
    return Fit(
        study="+".join(part.study.name for part in parts),
        hidden=int(values[0, 0]),
        samples=int(values[0, 1]),
        n_participants=sum(part.n_participants for part in parts),
        predictions=cells.assign(prediction=by_cell[:, best]),
        hiddens=hiddens,
        loss=np.sqrt(errors).reshape(len(hiddens), -1),
        draws=values[1:],
    )


def condition_weights(cells: pd.DataFrame) -> Floats:
    """The matrix that turns cell means into the mean trial of each study, cue set and condition."""
    group = cells.groupby(["study", "cue_set", "condition"]).ngroup().to_numpy()
    weights = (group == np.arange(group.max() + 1)[:, None]) * cells["n_trials"].to_numpy()
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
