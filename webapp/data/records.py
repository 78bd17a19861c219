"""Read the rows of each exported table, a batch at a time, so that memory stays flat."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, case, func, select

from hunchlab.experiments.columns import MEASURED_COLUMNS, TRIAL_COLUMNS
from hunchlab.webapp.data.redaction import Redactor
from hunchlab.webapp.store.schema import participants, trials

ROWS_AT_ONCE = 2000

# Some rows of a table, as each column's values.
Batch = Mapping[str, Sequence[Any]]

person = participants.c
# Who is in an export unless the researcher asks for more.
IS_EXPORTED = and_(person.stage != "withdrawn", person.returned_at.is_(None))
_IN_BOTH_TABLES = {
    **{column.name: column for column in person["study", "version", "participant"]},
    "simulated": person.kind == "bot",
    "finished": person.stage == "finished",
}


def count_participants(db: Connection, chosen: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(chosen)).scalar_one()


def count_trials(db: Connection, chosen: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(participants.join(trials)).where(chosen)
    return db.execute(query).scalar_one()


def trial_batches(db: Connection, chosen: ColumnElement[bool]) -> Iterator[Batch]:
    sources = dict(trials.c.items()) | _IN_BOTH_TABLES
    query = (
        select(*(sources[c.name].label(c.name) for c in TRIAL_COLUMNS + MEASURED_COLUMNS))
        .select_from(participants.join(trials))
        .where(chosen)
        .order_by(person.id, trials.c.trial)
    )
    return map(_by_column, _batches(db, query))


def participant_batches(
    db: Connection, chosen: ColumnElement[bool], redactor: Redactor, *, idle_since: int
) -> Iterator[Batch]:
    stored = select(func.count()).where(trials.c.participant_id == person.id).scalar_subquery()
    sources = dict(person.items()) | _IN_BOTH_TABLES
    sources |= {
        "status": status(idle_since),
        "trials": stored,
        "timeline": case((person.stage == "trials", person.timeline)),
    }
    query = select(*(source.label(name) for name, source in sources.items()))
    for rows in _batches(db, query.where(chosen).order_by(person.id)):
        batch = _by_column(rows)
        own_ids = [_own_ids(row) for row in rows]
        yield batch | {
            "left_in_condition": [_left_in_condition(row) for row in rows],
            "gender": redactor.redact(batch["gender"], own_ids),
            "comments": redactor.redact(batch["comments"], own_ids),
            "duration_s": [_duration_s(row) for row in rows],
        }


def id_map_batches(
    db: Connection, chosen: ColumnElement[bool], *, idle_since: int
) -> Iterator[Batch]:
    query = select(participants, status(idle_since).label("status")).where(chosen)
    for batch in map(_by_column, _batches(db, query.order_by(person.id))):
        details = [json.dumps(given) if given else None for given in batch["recruiter_details"]]
        yield batch | {"recruiter_details": details}


def _batches(db: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Row[Any]]]:
    with db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as result:
        yield from result.partitions()


def _by_column(rows: Sequence[Row[Any]]) -> dict[str, Sequence[Any]]:
    return dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))


def status(idle_since: int) -> ColumnElement[str]:
    under_way = person.stage.in_(["check", "trials"])
    return case(
        (and_(person.returned_at.is_not(None), person.stage != "withdrawn"), "returned"),
        (and_(under_way, person.last_seen_at <= idle_since), "dropped_out"),
        (under_way, "active"),
        (person.stage == "failed", "failed_check"),
        else_=person.stage,
    )


def _own_ids(row: Row[Any]) -> list[str]:
    """All that ties this participant to the recruiter's records."""
    # Details without a digit are settings, whose words may well occur in a comment.
    details = [text for text in row.recruiter_details.values() if any(map(str.isdigit, text))]
    return [text for text in (row.recruiter_id, row.completion_code, *details) if text]


def _left_in_condition(row: Row[Any]) -> str | None:
    unanswered = (row.timeline or [])[row.trials :]
    return unanswered[0][1] if unanswered else None


def _duration_s(row: Row[Any]) -> float | None:
    return None if row.finished_at is None else (row.finished_at - row.consented_at) / 1000
