"""A study's `trials.csv`, filled by simulated participants without a server."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from hunchlab.analysis.study_model import with_model
from hunchlab.analysis.seeding import named_rng
from hunchlab.analysis.simulation.responses import Responses, draw_responses
from hunchlab.errors import HunchlabError
from hunchlab.experiments.assignment import assign, draw_shown
from hunchlab.experiments.columns import Column, spreadsheet_text
from hunchlab.experiments.loading import load_study
from hunchlab.experiments.responses.question import Shown
from hunchlab.experiments.schema.blocks import Block
from hunchlab.experiments.scoring import score
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Cell
from hunchlab.model.arrays import Integers

MAX_TRIALS = 20_000_000
# What is shown at random has no effect on a simulated outcome, so a large study reuses its draws.
MAX_DRAWS = 10_000
PREFIX = "simulated-"
DTYPES = {"text": "str", "integer": "Int64", "number": "float64", "boolean": "boolean"}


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
        people |= _answers(block, responses[block.name], participants, source)[0]
    columns = [*study.codebook.trials, *(c for c in study.codebook.participants if c.question)]
    columns = [
        c for c in columns if not c.is_measured and (c.name in people or c in study.codebook.trials)
    ]
    constants = {"study": study.name, "version": study.version, "simulated": True, "finished": True}
    tables, before = [], 0
    for block in timeline.analysed:
        own = asked[block.name]
        person, place = np.indices(own.shape).reshape(2, -1)
        found, cents = _answers(block, responses[block.name], own.size, source)
        found |= constants | {"trial": before + place + 1, "repetition": 1, "bonus_cents": cents}
        found |= {name: values.take(person) for name, values in people.items()}
        for name in cells[own[0, 0]].labels:
            found[name] = _take([cell.labels.get(name) for cell in cells], "text", own.ravel())
        index = pd.Index(person * timeline.n_trials + before + place)
        series = {c.name: pd.Series(found.get(c.name), index, DTYPES[c.type]) for c in columns}
        tables.append(pd.DataFrame(series, copy=False))
        before += own.shape[1]
    return pd.concat(tables).sort_index(ignore_index=True)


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
    which, items = pd.factorize(trials["item"])
    safe = trials.assign(item=_take([spreadsheet_text(item) for item in items], "text", which))
    for name in trials.select_dtypes("boolean"):
        safe[name] = _take(
            ["FALSE", "TRUE", ""], "text", trials[name].astype("Int8").fillna(2).to_numpy(int)
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        table = pyarrow.Table.from_pandas(safe, preserve_index=False)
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


def _answers(
    block: Block, responses: list[Responses], n_rows: int, rng: Random
) -> tuple[dict[str, Any], Integers]:
    """The columns of a block's questions, and the bonus of each row."""
    draws = [draw_shown(block, rng) for _ in range(min(n_rows, MAX_DRAWS))]
    draw = np.arange(n_rows) % len(draws)
    found, cents = {}, np.zeros(n_rows, np.int64)
    for question in block.questions:
        if not question.is_answered:
            found |= _read(question.columns(), [({}, shown) for shown in draws], draw)
    for each in responses:
        for columns, alike in _alike(each, draws[0], draw):
            which, kinds = pd.factorize(alike)
            rows = np.empty(len(kinds), np.int64)
            rows[which] = np.arange(n_rows)
            shown = {row: draws[row % len(draws)] for row in rows.tolist()}
            stored = [
                (score(each.question, each.answer(r, s, rng), s), s) for r, s in shown.items()
            ]
            found |= _read(columns, stored, which)
        cents += np.array([answer.get("cents", 0) for answer, _ in stored])[which]
    return found, cents


def _alike(
    responses: Responses, shown: Shown, draw: Integers
) -> Iterator[tuple[list[Column], Integers]]:
    """Columns, and a key that rows share where they agree in them. The last decides the bonus.

    One row of each key is scored, which is what makes a large simulation quick.
    """
    question, values = responses.question, responses.values
    if values is None:
        yield question.columns(), draw
    elif question.name in shown or question.is_correct(int(values[0]), shown) is not None:
        yield question.columns(), np.arange(len(draw))
    else:
        is_late, of_value = (
            responses.rt_ms > (question.deadline_ms or np.inf),
            question.value_columns(),
        )
        yield of_value, 2 * values + is_late
        yield [column for column in question.columns() if column not in of_value], responses.rt_ms


def _read(
    columns: list[Column], stored: list[tuple[dict[str, Any], Shown]], which: Integers
) -> dict[str, Any]:
    return {
        c.name: _take([c.read(a, shown.get(c.question)) for a, shown in stored], c.type, which)
        for c in columns
        if c.read and c.question and not c.is_measured
    }


def _take(values: list[Any], type: str, which: Integers) -> Any:
    return pd.array([None if v == "" else v for v in values], dtype=DTYPES[type]).take(which)
