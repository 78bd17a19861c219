"""Split a dataset into the answers that are fitted together: a person's, at each level of `by`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from hunchlab.analysis.data.dataset import Dataset
from hunchlab.analysis.data.labels import natural_key
from hunchlab.analysis.data.reading import Source
from hunchlab.analysis.event_sets import event_queries, misspelled_names
from hunchlab.analysis.modeling.predictions import cell_labels
from hunchlab.analysis.study_model import cell_keys, stimuli_of
from hunchlab.errors import HunchlabError
from hunchlab.model.interface import Answers, Model, Stimulus
from hunchlab.tables import fold

SET = "set"
MAX_SLIPS_NOTED = 5


@dataclass(frozen=True, eq=False)
class Unit:
    """What one fit is made to. `levels` has its value in each column of `by`."""

    participant: str
    levels: Mapping[str, str]
    answers: Answers

    def __str__(self) -> str:
        where = ", ".join(f"{name} = {level}" for name, level in self.levels.items())
        return f"Participant {self.participant!r}" + (f" ({where})" if where else "")


def units_of(
    dataset: Dataset, sources: Sequence[Source], models: Collection[Model], by: Sequence[str]
) -> tuple[list[Unit], list[str]]:
    """The units in natural order, whatever the order of the rows, and notes on their answers."""
    rows, notes = dataset.judgments, list[str]()
    has_events = any(model.reads_events for model in models)
    only_events = all(model.reads_events for model in models)
    if has_events:
        rows = _with_events(rows, dataset, sources, notes)
    rows = rows.assign(judgment=_on_scale(rows["judgment"], dataset, models, notes))
    for name in by:
        if name not in rows:
            raise HunchlabError("Only events form sets. Leave out --by set.")
        if lacking := rows[name].isna().sum():
            notes.append(f"{lacking:,} of the answers have no {name}, so they are not fitted.")
            rows = rows.dropna(subset=name)
    if rows.empty:
        raise HunchlabError(f"{dataset.name} has no answer left to fit.")
    stimuli, asked = _event_stimuli(rows) if only_events else _stimuli(rows, dataset, has_events)
    groups = rows.groupby(["participant", *by], observed=True).indices
    keyed = {tuple(map(str, key if by else [key])): places for key, places in groups.items()}
    values, units = rows["judgment"].to_numpy(float), []
    for key in sorted(keyed, key=lambda key: list(map(natural_key, key))):
        places = keyed[key][np.lexsort((values[keyed[key]], asked[keyed[key]]))]
        answers = Answers(stimuli, asked[places], values[places])
        if has_events:  # A person has beliefs only about what they were asked.
            used, own = np.unique(answers.asked, return_inverse=True)
            answers = Answers([stimuli[i] for i in used], own, answers.values)
        units.append(Unit(key[0], dict(zip(by, key[1:], strict=True)), answers))
    return units, notes


def _with_events(
    rows: pd.DataFrame, dataset: Dataset, sources: Sequence[Source], notes: list[str]
) -> pd.DataFrame:
    """The rows that have an event, with its `query` and its `set`."""
    if "event" not in rows:
        raise HunchlabError(
            f"{dataset.name} has no column called event. Name the one that holds phrases such as "
            "'cold and not rainy' with --column event=NAME."
        )

    def where(phrase: str) -> str:
        found = ((s, s.trials["event"] == phrase) for s in sources if "event" in s.trials)
        return next(f"{source.name}, row {hit.idxmax()}" for source, hit in found if hit.any())

    if (blank := rows["event"].fillna("") == "").any():
        notes.append(f"{blank.sum():,} of the answers have no event, so they are not fitted.")
        rows = rows[~blank]
    queries = event_queries(rows["event"].unique(), where)
    notes += islice(misspelled_names(queries, where), MAX_SLIPS_NOTED)
    own = [queries[phrase] for phrase in rows["event"]]
    return rows.assign(_query=pd.Series(own, rows.index, object), set=[each.set for each in own])


def _on_scale(
    values: pd.Series, dataset: Dataset, models: Collection[Model], notes: list[str]
) -> pd.Series:
    scales, (low, high) = {model.scale for model in models}, dataset.variables.scale
    if scales <= {None, (low, high)}:
        return values
    if len(scales) > 1 or (scale := scales.pop()) is None:
        raise HunchlabError("These models answer on different scales. Fit them one at a time.")
    if not np.isfinite(high - low):
        raise HunchlabError(
            f"The model answers from {scale[0]} to {scale[1]}, and the outcome has no range. "
            "Give it with --scale, as in 0,100, and use no transform."
        )
    notes.append(f"Answers from {low:g} to {high:g} are fitted as {scale[0]} to {scale[1]}.")
    return scale[0] + (values - low) * ((scale[1] - scale[0]) / (high - low))


def _event_stimuli(rows: pd.DataFrame) -> tuple[list[Stimulus], np.ndarray]:
    """One for each event, however it was worded. Its first wording is its item."""
    wordings = rows.sort_values("event").drop_duplicates("_query")
    pairs = sorted(zip(wordings["_query"], wordings["event"], strict=True))
    place = {query: place for place, (query, _) in enumerate(pairs)}
    stimuli = [Stimulus(phrase, "", {}, {"event": phrase}, query) for query, phrase in pairs]
    return stimuli, np.array([place[query] for query in rows["_query"]])


def _stimuli(
    rows: pd.DataFrame, dataset: Dataset, has_events: bool
) -> tuple[list[Stimulus], np.ndarray]:
    """The study's cells, or else each item in each condition."""
    if study := dataset.study:
        keys, cells, stimuli = cell_keys(study), cell_labels(study), stimuli_of(study)
        rows = rows.rename(columns={fold(key): key for key in keys if key not in rows})
        if missing := [key for key in keys if key not in rows]:
            raise HunchlabError(f"The model cannot be fitted without the column {missing[0]!r}.")
    else:
        keys = [key for key in ("item", "condition", "event") if key in rows]
        cells = _labels(rows[keys]).drop_duplicates().sort_values(keys)
        stimuli = [
            Stimulus(cell.get("item", ""), cell["condition"], {}, cell)
            for cell in cells.to_dict("records")
        ]
    known = {key: place for place, key in enumerate(_labels(cells[keys]).itertuples(index=False))}
    found = list(_labels(rows[keys]).itertuples(index=False))
    if strange := next((key for key in found if key not in known), None):
        raise HunchlabError(f"{' / '.join(strange)} is not a cell of {dataset.name}'s study file.")
    asked = np.array([known[key] for key in found])
    if has_events:
        for place, query in dict(zip(asked, rows["_query"], strict=True)).items():
            stimuli[place] = stimuli[place]._replace(event=query)
    return stimuli, asked


def _labels(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).fillna("").astype(str)
