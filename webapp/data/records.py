"""Read the rows of each exported table, a batch at a time, so that memory stays flat."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, groupby, starmap
from operator import attrgetter, call, getitem, itemgetter, sub
from typing import Any

from pydantic_core import from_json
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Double,
    Row,
    Select,
    Text,
    and_,
    case,
    cast,
    func,
    select,
)

from hunchlab.experiments.assignment import Route, route_of
from hunchlab.experiments.codebook import readers_of
from hunchlab.experiments.columns import BLOCK_ORDER, TRIAL_HEAD, TRIAL_TAIL, Column, Reader
from hunchlab.experiments.scores import score_columns, total_scores
from hunchlab.experiments.study import Study
from hunchlab.experiments.timeline import Levels, Trial
from hunchlab.webapp.data.redaction import Redactor
from hunchlab.webapp.store.schema import participants, trials

ROWS_AT_ONCE = 2000

# Some rows of a table, as each column's values.
Batch = Mapping[str, Sequence[Any]]

person = participants.c
# Who is in an export unless the researcher asks for more.
IS_EXPORTED = and_(person.stage != "withdrawn", person.returned_at.is_(None))
# The rows of `trials.csv`. The answers to a block without items go in `participants.csv`.
HAS_ITEM = trials.c.item != ""
N_TRIALS = (
    select(func.count()).where(trials.c.participant_id == person.id, HAS_ITEM).label("trials")
)
_DERIVED = (
    (person.kind == "bot").label("simulated"),
    (person.stage == "finished").label("finished"),
)
_STORED = {column.name for column in (*TRIAL_HEAD, *TRIAL_TAIL)}


def count_participants(db: Connection, chosen: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(chosen)).scalar_one()


def count_trials(db: Connection, chosen: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(participants.join(trials)).where(chosen, HAS_ITEM)
    return db.execute(query).scalar_one()


class Records:
    """The tables of the `chosen` participants. A batch has one version's rows and columns."""

    def __init__(
        self,
        db: Connection,
        chosen: ColumnElement[bool],
        study_of: Callable[[str], Study],
        redactor: Redactor,
    ) -> None:
        self._db = db
        self._chosen = chosen
        self._study_of = study_of
        self._redactor = redactor
        self._labels = cache(self._read_labels)
        self._readers = cache(self._readers_of)
        self._skipped = lru_cache(ROWS_AT_ONCE)(self._without_items_before)

    def trials(self) -> Iterator[Batch]:
        # JSON comes as text: decoded value by value, it would take most of an export's time.
        stored = [cast(c, Text) if isinstance(c.type, JSON) else c for c in trials.c]
        query = select(*person["id", "study", "version", "participant", "slot"], *_DERIVED, *stored)
        query = query.select_from(participants.join(trials)).where(self._chosen, HAS_ITEM)
        for study, batch in self._by_version(query.order_by(person.id, trials.c.trial)):
            keys = (batch[name] for name in ("version", "block", "item", "levels"))
            labels, columns = list(map(self._labels, *keys)), study.codebook.trials
            answers, shown = (
                from_json(f"[{','.join(batch[key])}]") for key in ("answers", "shown")
            )
            names = [c.name for c in columns if not c.read and c.name not in _STORED]
            labelled = {name: [each.get(name) for each in labels] for name in names}
            skipped = map(
                getitem, map(self._skipped, batch["version"], batch["slot"]), batch["block"]
            )
            batch["trial"] = list(map(sub, batch["trial"], skipped))
            readers = list(map(self._readers, batch["version"], batch["block"]))
            yield batch | labelled | self._answers(columns, readers, answers, shown, batch["id"])

    def participants(self, *, idle_since: int) -> Iterator[Batch]:
        query = select(
            *(column for column in person if column.name != "timeline"),
            *_DERIVED,
            N_TRIALS,
            status(idle_since).label("status"),
            case((person.stage == "trials", person.timeline)).label("timeline"),
            (cast(person.finished_at - person.consented_at, Double) / 1000).label("duration_s"),
        )
        for study, batch in self._by_version(query.where(self._chosen).order_by(person.id)):
            runs = zip(batch["timeline"], batch["trials"], strict=True)
            left_in = [_next_levels(*run).get(study.main_factor or "") for run in runs]
            once = self._asked_once(batch["id"])
            routes = list(map(self._route, batch["version"], batch["slot"]))
            readers = [
                self._readers(version, *(b.name for b in route.blocks if b.is_asked_once))
                for version, route in zip(batch["version"], routes, strict=True)
            ]
            answers = self._answers(study.codebook.participants, readers, *once, batch["id"])
            yield (
                batch
                | {"left_in_condition": left_in}
                | _route_columns(study, routes)
                | answers
                | self._scores(study, batch["id"])
            )

    def _by_version(
        self, query: Select[*tuple[Any, ...]]
    ) -> Iterator[tuple[Study, dict[str, Sequence[Any]]]]:
        for rows in _batches(self._db, query):
            for version, same in groupby(rows, attrgetter("version")):
                yield self._study_of(version), _by_column(list(same))

    def _route(self, version: str, slot: int) -> Route:
        return route_of(self._study_of(version).timeline, slot, seed=version)

    def _readers_of(self, version: str, *blocks: str) -> Mapping[str, Reader]:
        study = self._study_of(version)
        return readers_of(study.codebook, [study.timeline.blocks[name] for name in blocks])

    def _without_items_before(self, version: str, slot: int) -> dict[str, int]:
        """By block, how many earlier trials are stored and numbered but are not in `trials.csv`."""
        blocks = self._route(version, slot).blocks
        counts = accumulate(int(block.is_asked_once) for block in blocks)
        return {block.name: count for block, count in zip(blocks, counts, strict=True)}

    def _read_labels(self, version: str, block: str, item: str, levels: str) -> Mapping[str, str]:
        trial = Trial(block, item, 1, json.loads(levels), {})
        return self._study_of(version).timeline.cell(trial).labels

    def _asked_once(self, rows: Sequence[int]) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Each participant's answers in all blocks without items, and what was drawn for them."""
        answers: dict[int, dict[str, Any]] = {row: {} for row in rows}
        shown: dict[int, dict[str, Any]] = {row: {} for row in rows}
        query = select(*trials.c["participant_id", "answers", "shown"])
        for row, given, drawn in self._db.execute(
            query.where(trials.c.participant_id.in_(rows), ~HAS_ITEM)
        ):
            answers[row] |= given
            shown[row] |= drawn
        return list(answers.values()), list(shown.values())

    def _scores(self, study: Study, rows: Sequence[int]) -> dict[str, Sequence[Any]]:
        blocks = {name: block for name, block in study.timeline.blocks.items() if block.keyed}
        if not blocks:
            return {}
        query = select(*trials.c["participant_id", "block", "answers"])
        query = query.where(trials.c.participant_id.in_(rows), trials.c.block.in_(blocks))
        stored = chain.from_iterable(_batches(self._db, query.order_by(*trials.primary_key)))
        totals = {
            row: total_scores((blocks[trial.block], trial.answers) for trial in own)
            for row, own in groupby(stored, attrgetter("participant_id"))
        }
        names = [column.name for column in score_columns(study.timeline)]
        return {name: [totals.get(row, {}).get(name) for row in rows] for name in names}

    def _answers(
        self,
        columns: list[Column],
        readers: Sequence[Mapping[str, Reader]],
        answers: list[dict[str, Any]],
        shown: list[dict[str, Any]],
        writers: Sequence[int],
    ) -> dict[str, Sequence[Any]]:
        """The questions' columns, with IDs taken out of free text."""
        inputs = {
            name: ([each.get(name, {}) for each in answers], [each.get(name) for each in shown])
            for name in {column.question for column in columns if column.question}
        }
        batch: dict[str, Sequence[Any]] = {}
        for column in columns:
            if column.read and column.question:
                own = map(itemgetter(column.name), readers)
                values = list(map(call, own, *inputs[column.question]))
                batch[column.name] = (
                    self._redactor.redact(values, writers) if column.is_free_text else values
                )
        return batch


def id_map_batches(
    db: Connection, chosen: ColumnElement[bool], *, idle_since: int
) -> Iterator[Batch]:
    query = select(participants, status(idle_since).label("status")).where(chosen)
    for batch in map(_by_column, _batches(db, query.order_by(person.id))):
        details = [json.dumps(given) if given else None for given in batch["recruiter_details"]]
        yield batch | {"recruiter_details": details}


def status(idle_since: int) -> ColumnElement[str]:
    under_way = person.stage.in_(["check", "trials"])
    return case(
        (and_(person.returned_at.is_not(None), person.stage != "withdrawn"), "returned"),
        (and_(under_way, person.last_seen_at <= idle_since), "dropped_out"),
        (under_way, "active"),
        (person.stage == "failed", "failed_check"),
        else_=person.stage,
    )


def _batches(db: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Row[Any]]]:
    with db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as result:
        yield from result.partitions()


def _by_column(rows: Sequence[Row[Any]]) -> dict[str, Sequence[Any]]:
    return dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))


def _route_columns(study: Study, routes: Sequence[Route]) -> dict[str, Sequence[Any]]:
    """Each person's between levels and order of blocks, even if they stored no trial."""
    levels = {name: [route.levels[name] for route in routes] for name in study.timeline.between}
    return {BLOCK_ORDER.name: [route.block_order for route in routes], **levels}


def _next_levels(timeline: list[list[Any]] | None, n_stored: int) -> Levels:
    """Those of the first trial with an item and no row."""
    unanswered = [trial for trial in starmap(Trial, timeline or []) if trial.item][n_stored:]
    return unanswered[0].levels if unanswered else {}
