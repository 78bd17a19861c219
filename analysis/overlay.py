"""Fit the parameters of a study's model to the cell means of tidy trials."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hunchlab.analysis.data.predicted import Unit, predicted_scale, unit_of
from hunchlab.analysis.modeling.cells import Cells, observe, search_grid
from hunchlab.analysis.seeding import named_rng
from hunchlab.analysis.study_model import describe_values, model_of, with_model
from hunchlab.errors import HunchlabError
from hunchlab.experiments.study import Study
from hunchlab.model.arrays import Floats, Integers
from hunchlab.model.fitting import percentile_interval, resampled_means
from hunchlab.model.interface import Axes, Model

N_DRAWS = 2_000
MIN_PARTICIPANTS_FOR_INTERVAL = 2
FEW_PARTICIPANTS = 20


@dataclass(frozen=True, eq=False)
class Fit:
    """The grid's best point, with 95% participant-bootstrap intervals where there are draws.

    `predictions` has a row for each observed cell, and `loss` is the root mean squared error over
    `axes`. `points` are positions in the flattened `loss`: the best, then each resample's best.
    Each column of `row` is also an attribute.
    """

    study: str
    model: Model
    n_participants: int
    predictions: pd.DataFrame
    axes: Axes
    loss: Floats
    points: Integers
    unit: Unit

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or hasattr(Fit, name) or name not in (row := self.row()):
            raise AttributeError(f"A fit has no {name}.")
        return row[name]

    @cached_property
    def values(self) -> dict[str, float]:
        """The best value of each parameter."""
        return {name: self._at_points(name)[0].item() for name in self.axes}

    @property
    def beside_effort(self) -> dict[str, Any]:
        """The values to hold, so that groups of trials can differ in effort alone."""
        return {name: value for name, value in self.values.items() if name != self.model.effort}

    def shares_effort(self, other: "Fit") -> bool:
        return self.model.effort is not None and self.model.effort == other.model.effort

    def describe_effort(self) -> str:
        effort = {name: value for name, value in self.values.items() if name == self.model.effort}
        return describe_values(self.model, effort)

    def draws(self, name: str) -> Floats:
        """A parameter's best value in each resample."""
        return self._at_points(name)[1:]

    def interval(self, name: str) -> tuple[float, float] | tuple[None, None]:
        if len(self.points) == 1 or name in self._idle:
            return None, None
        return percentile_interval(self.draws(name))

    def label(self, name: str) -> str:
        """A parameter as a sentence names it, after "the"."""
        counts = self.model.parameters[name].counts
        return f"number of {counts}s" if counts else name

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
    def at_edge(self) -> bool:
        """Whether a fitted value is the smallest or the largest that was tried."""
        return any(self._edges())

    @property
    def notes(self) -> list[str]:
        """Sentences on anything that limits what the fit shows."""
        notes = [f"The fit is on the edge of the grid: {edge}." for edge in self._edges()]
        notes += [f"These predictions do not depend on the {self.label(n)}." for n in self._idle]
        if (name := self.model.effort) and self.values[name] < self.axes[name][-1] == self.interval(
            name
        )[1]:
            limit = self.model.parameters[name].limit
            notes.append(
                f"The interval for the {self.label(name)} reaches the edge of the grid, so its "
                f"upper end is only a bound.{f' Raise model.{limit} to see further.' * bool(limit)}"
            )
        if len(self.points) == 1:
            notes.append("The fit has no interval, which needs two or more participants per study.")
        elif self.n_participants < FEW_PARTICIPANTS:
            notes.append(f"With {self.n_participants} participants, the intervals are rough.")
        return notes

    def row(self) -> dict[str, Any]:
        """This fit's line in `fit.csv`."""
        row = {"study": self.study, **self.values}
        for name in self._effort_first:
            row[f"{name}_low"], row[f"{name}_high"] = self.interval(name)
        row |= {f"{name}_held": len(self.axes[name]) == 1 for name in self.beside_effort}
        return row | {n: getattr(self, n) for n in ("rmse", "r", "at_edge", "n_participants")}

    @property
    def _effort_first(self) -> list[str]:
        return sorted(self.axes, key=lambda name: name != self.model.effort)

    @cached_property
    def _idle(self) -> list[str]:
        """The parameters that were varied, and made no difference."""
        return [
            name
            for axis, name in enumerate(self.axes)
            if len(self.axes[name]) > 1 and not np.ptp(self.loss, axis=axis).any()
        ]

    def _at_points(self, name: str) -> Floats:
        places = np.unravel_index(self.points, self.loss.shape)[list(self.axes).index(name)]
        return np.array(self.axes[name])[places]

    def _edges(self) -> Iterator[str]:
        for name in self._effort_first:
            value, tried, limit = (
                self.values[name],
                self.axes[name],
                self.model.parameters[name].limit,
            )
            if len(tried) == 1 or name in self._idle:
                continue
            if value == tried[0]:
                yield f"{name} = {value:,g} is the least possible"
            elif value == tried[-1]:
                most = f"that was tried (model.{limit})" if limit else "possible"
                yield f"{name} = {value:,g} is the most {most}"


@dataclass(frozen=True)
class Difference:
    """A difference in the parameter called `label`, with its 95% interval if both fits have one."""

    estimate: float
    low: float | None
    high: float | None
    label: str


@dataclass(frozen=True)
class Resampled:
    """One study's observed cells, and their means as [draw, cell]."""

    cells: Cells
    draws: Floats
    n_participants: int


def fit_model(
    trials: pd.DataFrame,
    studies: Study | Iterable[Study],
    *,
    n_draws: int = N_DRAWS,
    seed: int = 0,
    **held: Any,
) -> Fit:
    """The least-squares fit to `trials`: one joint fit, if they come from several studies.

    `trials` needs study, participant, item, condition and judgment; missing judgments are ignored.
    A parameter given by name is held at that value. Participants are resampled within their own
    study. Each study predicts with its own `[model]`, and the first sets the grid and `fit_on`.
    """
    return fit_groups({"all": trials}, studies, n_draws=n_draws, seed=seed, **held)["all"]


def fit_groups(
    groups: Mapping[str, pd.DataFrame],
    studies: Study | Iterable[Study],
    *,
    n_draws: int = N_DRAWS,
    seed: int = 0,
    **held: Any,
) -> dict[str, Fit]:
    """`fit_model` for each group of trials, with the same resampled participants in all."""
    resampled = resample_groups(groups, studies, n_draws=n_draws, seed=seed)
    held = {name: value for name, value in held.items() if value is not None}
    return {group: _fit(parts, held) for group, parts in resampled.items()}


def refit(parts: Sequence[Resampled], study: Study, **held: Any) -> Fit:
    """The fit to one study's resampled trials, with the `[model]` that `study` has."""
    return _fit([replace(each, cells=replace(each.cells, study=study)) for each in parts], held)


def resample_groups(
    groups: Mapping[str, pd.DataFrame],
    studies: Study | Iterable[Study],
    *,
    n_draws: int = N_DRAWS,
    seed: int = 0,
) -> dict[str, list[Resampled]]:
    """All that a fit needs of each group's trials, by study. No choice of the model changes it."""
    known = {study.name: study for study in ([studies] if isinstance(studies, Study) else studies)}
    for study in known.values():
        if study.model is not None and model_of(study).reads_events:
            raise HunchlabError(
                f"The model of {study.name} is fitted to each participant, whose beliefs are their "
                "own. Use `hunchlab fit`."
            )
    parts = {name: _by_study(trials, known) for name, trials in groups.items()}
    people = {
        name: pd.Index(pd.concat([rows["participant"] for rows in found]).unique())
        for name in known
        if (found := [part[name] for part in parts.values() if name in part])
    }
    return {
        group: [
            _resample(known[name], rows, people[name], n_draws, seed) for name, rows in part.items()
        ]
        for group, part in parts.items()
    }


def samples_difference(first: Fit, second: Fit) -> Difference:
    """The first fit's effort minus the second's: of different studies, or from one `fit_groups`."""
    if (name := first.model.effort) is None or not first.shares_effort(second):
        raise HunchlabError("These fits share no parameter of effort, such as a number of samples.")
    estimate, label = first.values[name] - second.values[name], first.label(name)
    if None in (*first.interval(name), *second.interval(name)):
        return Difference(estimate, None, None, label)
    n_draws = min(len(first.points), len(second.points)) - 1
    gaps = first.draws(name)[:n_draws] - second.draws(name)[:n_draws]
    return Difference(estimate, *percentile_interval(gaps), label)


def _by_study(trials: pd.DataFrame, studies: Mapping[str, Study]) -> dict[str, pd.DataFrame]:
    needed = ["study", "participant", "item", "condition", "judgment"]
    if missing := [name for name in needed if name not in trials]:
        raise HunchlabError(f"The model cannot be fitted without the column {missing[0]!r}.")
    factors = [name for study in studies.values() for name in study.timeline.factors]
    answered = trials[trials.columns.intersection([*needed, *factors, "block"])].dropna(
        subset="judgment"
    )
    if answered.empty:
        raise HunchlabError("The model cannot be fitted, since no trial has a judgment.")
    if answered[needed].isna().any(axis=None):
        raise HunchlabError("Each judgment must have a study, participant, item and condition.")
    parts = dict(iter(answered.groupby("study", observed=True)))
    for name, rows in parts.items():
        if name not in studies:
            raise HunchlabError(f"The trials of {name!r} cannot be fitted without its study file.")
        low, high = predicted_scale(studies[name])
        if not rows["judgment"].between(low, high).all():
            raise HunchlabError(f"Each judgment of {name} must be from {low} to {high}.")
    return {name: parts[name] for name in studies if name in parts}


def _resample(
    study: Study, trials: pd.DataFrame, people: pd.Index, n_draws: int, seed: int
) -> Resampled:
    cells, totals = observe(study, trials, people)
    n_participants = int(totals.counts.any(axis=1).sum())
    if n_participants < MIN_PARTICIPANTS_FOR_INTERVAL:
        n_draws = 0
    # A study's own stream makes its resamples the same in each group and independent of others'.
    rng = named_rng(f"resamples of {study.name}", seed)
    return Resampled(cells, resampled_means(totals, n_draws, rng), n_participants)


def _fit(parts: Sequence[Resampled], held: Mapping[str, Any]) -> Fit:
    cells = [part.cells for part in parts]
    model = model_of(with_model(cells[0].study, **held))
    name = "+".join(each.study.name for each in cells)
    if any(type(model_of(each.study)) is not type(model) for each in cells):
        raise HunchlabError(f"{name} cannot be fitted jointly, since their models differ.")
    if unknown := held.keys() - model.parameters.keys():
        raise HunchlabError(f"Only a parameter can be held, and {min(unknown)} is not one.")
    axes = model.axes | {parameter: (getattr(model, parameter),) for parameter in held}
    grid = np.concatenate([each.grid(axes) for each in cells])
    n_draws = min(len(part.draws) for part in parts)
    errors, points = search_grid(cells, grid, np.hstack([part.draws[:n_draws] for part in parts]))
    table = pd.concat([each.table for each in cells], ignore_index=True)
    return Fit(
        study=name,
        model=model,
        n_participants=sum(part.n_participants for part in parts),
        predictions=table.assign(prediction=grid[:, points[0]]),
        axes=axes,
        loss=np.sqrt(errors).reshape([len(values) for values in axes.values()]),
        points=points,
        unit=unit_of(cells[0].study),
    )
