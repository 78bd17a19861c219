"""A study's `trials.csv`, filled by simulated participants without a server."""

from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from hunchlab.analysis.modeling.scene_items import with_model
from hunchlab.analysis.seeding import named_rng
from hunchlab.analysis.simulation.responses import Responses, draw_responses
from hunchlab.errors import HunchlabError
from hunchlab.experiments.assignment import assign
from hunchlab.experiments.columns import TRIAL_COLUMNS, spreadsheet_text
from hunchlab.experiments.loading import load_study
from hunchlab.experiments.scoring import score
from hunchlab.experiments.study import DigitLoad, Study
from hunchlab.experiments.timeline import Trial, draw_digits
from hunchlab.model.arrays import Flags, Integers

MAX_TRIALS = 20_000_000
MAX_DIGIT_LISTS = 10_000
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

    Judgments come from `[simulation]` if it states means or the study has no `[model]`, and
    otherwise from the sampler. Giving `hidden` or `samples` always selects the sampler.
    """
    study = choose_source(load_study(study), hidden=hidden, samples=samples)
    most = MAX_TRIALS // study.timeline.n_trials
    if not 1 <= participants <= most:
        raise HunchlabError(f"participants is {participants:,}. Use a number from 1 to {most:,}.")
    rng = named_rng(study.name, seed)
    asked = rng.permuted(_assignments(study, participants, seed), axis=1)
    responses = draw_responses(study, study.questions, asked, rng, seed=seed)
    columns = _design_columns(study, asked) | _score_columns(study, responses)
    if study.digit_load:
        columns |= _probe_columns(study.digit_load, responses.remembers.ravel(), rng)
    index = pd.RangeIndex(asked.size)
    return pd.DataFrame(
        {c.name: pd.Series(columns.get(c.name), index, DTYPES[c.type]) for c in TRIAL_COLUMNS}
    )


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
    safe = trials.assign(item=_texts([spreadsheet_text(item) for item in items], which))
    for name in trials.select_dtypes("boolean"):
        safe[name] = _texts(
            ["FALSE", "TRUE", ""], trials[name].astype("Int8").fillna(2).to_numpy(int)
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        table = pyarrow.Table.from_pandas(safe, preserve_index=False)
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_header="none"))


def _holds_simulated_trials(path: Path) -> bool:
    """An export has more columns, so the header and one row tell."""
    with path.open(encoding="utf-8", errors="replace") as file:
        header, row = (file.readline(10_000).rstrip() for _ in range(2))
    return header == ",".join(column.name for column in TRIAL_COLUMNS) and '"simulated-' in row


def _assignments(study: Study, participants: int, seed: int) -> Integers:
    """Positions in `study.questions`, as [participant, trial]."""
    position = {id(question): i for i, question in enumerate(study.questions)}
    dealt = (
        position[id(q)] for slot in range(participants) for q in assign(study, slot, seed=seed)
    )
    return np.fromiter(dealt, np.int64).reshape(participants, -1)


def _design_columns(study: Study, asked: Integers) -> dict[str, Any]:
    n_people, n_trials = asked.shape
    names = [f"simulated-{number:06}" for number in range(1, n_people + 1)]
    return {
        "study": study.name,
        "version": study.version,
        "participant": _texts(names, np.arange(n_people).repeat(n_trials)),
        "simulated": True,
        "finished": True,
        "trial": np.tile(np.arange(1, n_trials + 1), n_people),
    } | {
        field: _texts([getattr(question, field) for question in study.questions], asked.ravel())
        for field in ("item", "condition", "cue_set", "unpacking")
    }


def _score_columns(study: Study, responses: Responses) -> dict[str, Any]:
    """A score depends on the time and the probe alone, so each such pair is scored once."""
    pairs, which = np.unique(2 * responses.rt_ms + responses.remembers, return_inverse=True)
    trial = Trial(1, study.questions[0], *(((0,), 0) if study.digit_load else ()))
    scores = [
        score(study, trial, judgment=0, rt_ms=pair // 2, probe_answer=bool(pair % 2))
        for pair in pairs.tolist()
    ]
    late = np.array([outcome.timed_out for outcome in scores])[which.ravel()]
    return {
        "judgment": pd.arrays.IntegerArray(responses.judgment.ravel(), late),
        "rt_ms": np.where(late, np.nan, responses.rt_ms.ravel()),
        "timed_out": late.copy(),
        "bonus_cents": np.array([outcome.bonus_cents for outcome in scores])[which.ravel()],
    }


def _probe_columns(load: DigitLoad, remembers: Flags, rng: np.random.Generator) -> dict[str, Any]:
    """Digits have no effect on simulated judgments, so a large study reuses its lists."""
    source = Random(int(rng.integers(2**63)))
    lists = [draw_digits(load, source) for _ in range(min(len(remembers), MAX_DIGIT_LISTS))]
    which = np.arange(len(remembers)) % len(lists)
    present = np.array([probe in digits for digits, probe in lists])[which]
    return {
        "digits": _texts([" ".join(map(str, digits)) for digits, _ in lists], which),
        "probe": np.array([probe for _, probe in lists])[which],
        "probe_answer": present == remembers,
        "probe_correct": remembers,
    }


def _texts(values: list[str], which: Integers) -> Any:
    return pd.array([value or None for value in values], dtype="str").take(which)
