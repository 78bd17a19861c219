"""A study's `trials.csv`, filled by simulated participants without a server."""

import csv
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from hunchlab.analysis.seeding import named_rng
from hunchlab.analysis.simulation.answer_columns import DTYPES, answer_columns, take
from hunchlab.analysis.simulation.responses import draw_responses
from hunchlab.analysis.study_model import load_study, with_model
from hunchlab.errors import HunchlabError
from hunchlab.experiments.assignment import assign
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.spelling import spell
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.model.arrays import Integers

MAX_TRIALS = 20_000_000
PREFIX = "simulated-"


def simulate(
    study: Study | str | Path,
    participants: int,
    *,
    seed: int = 0,
    hidden: int | None = None,
    samples: int | None = None,
) -> pd.DataFrame:
    """Trials of simulated participants, assigned and scored as the server would.

    The outcome comes from `[simulation]` if it states means or the study has no `[model]`, and
    otherwise from the sampler. Giving `hidden` or `samples` always selects the sampler. In a study
    with `[[blocks]]`, the answers that a participant gives once are repeated on each of their rows.
    """
    study = choose_source(load_study(study), hidden=hidden, samples=samples)
    timeline, rng = study.timeline, named_rng(study.name, seed)
    most = MAX_TRIALS // timeline.n_trials
    if not 1 <= participants <= most:
        raise HunchlabError(f"participants is {participants:,}. Use a number from 1 to {most:,}.")
    once = [b for b in timeline.blocks.values() if study.blocks and not (b.items or b.practice)]
    cells = [*timeline.cells, *(cell for block in once for cell in timeline.cells_of(block))]
    asked = {
        block.name: rng.permuted(_assignments(study, block, cells, participants, seed), axis=1)
        for block in [*timeline.analysed, *once]
    }
    responses = draw_responses(study, cells, asked, rng, seed=seed)
    source = Random(int(rng.integers(2**63)))
    people = {"participant": pd.array([f"{PREFIX}{n:06}" for n in range(1, participants + 1)])}
    for block in once:
        people |= answer_columns(block, responses[block.name], participants, source)[0]
    columns = [column for column in study.codebook.trials if not column.is_measured]
    columns += [c for c in study.codebook.participants if c.question and c.name in people]
    tables, first = [], 1
    for block in timeline.analysed:
        own = asked[block.name]
        person, place = np.indices(own.shape).reshape(2, -1)
        found, cents = answer_columns(block, responses[block.name], own.size, source)
        found |= _design_columns(study, cells, own.ravel())
        found |= {name: values.take(person) for name, values in people.items()}
        found |= {"trial": first + place, "bonus_cents": cents}
        index = pd.Index(person)
        series = {c.name: pd.Series(found.get(c.name), index, DTYPES[c.type]) for c in columns}
        tables.append(pd.DataFrame(series, copy=False))
        first += own.shape[1]
    return pd.concat(tables).sort_index(kind="stable", ignore_index=True)


def choose_source(study: Study, *, hidden: int | None, samples: int | None) -> Study:
    """The study, set to simulate from the sampler if either of its parameters is given."""
    if hidden is None and samples is None:
        return study
    return with_model(study, hidden=hidden, samples=samples).revised(simulation={})


def write_trials(trials: pd.DataFrame, path: Path) -> None:
    """Save simulated trials as CSV, spelled as in an export. Only another such file is replaced."""
    if path.suffix.lower() in (".xlsx", ".parquet", ".gz", ".tsv"):
        raise HunchlabError(f"Simulated trials are written as CSV. Give {path} a name ending .csv.")
    if path.is_file() and path.stat().st_size and not _holds_simulated_trials(path):
        raise HunchlabError(
            f"{path} holds something other than simulated trials. Name another file."
        )
    spelled = {}
    for name, values in trials.select_dtypes(exclude="number").items():
        which, distinct = values.factorize(use_na_sentinel=False)
        spelled[name] = take(
            [spell(value) for value in distinct.to_numpy(object, na_value=None)], "text", which
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        table = pyarrow.Table.from_pandas(trials.assign(**spelled), preserve_index=False)
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none"))


def _holds_simulated_trials(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        first = next(csv.DictReader(file.read(100_000).splitlines()), {})
    return first.get("simulated") == "TRUE" and (first.get("participant") or "").startswith(PREFIX)


def _assignments(
    study: Study, block: Block, cells: Sequence[Cell], participants: int, seed: int
) -> Integers:
    """Positions in `cells`, as [participant, trial]."""
    position = {cell: i for i, cell in enumerate(cells)}
    slots = (assign(study.timeline, block, slot, seed=seed) for slot in range(participants))
    positions = (position[cell] for assigned in slots for cell in assigned)
    return np.fromiter(positions, np.int64).reshape(participants, -1)


def _design_columns(study: Study, cells: Sequence[Cell], asked: Integers) -> dict[str, Any]:
    labels = {
        name: take([cell.labels.get(name) for cell in cells], "text", asked)
        for name in cells[asked[0]].labels
    }
    run = {"study": study.name, "version": study.version, "simulated": True, "finished": True}
    return labels | run | {"repetition": 1}
