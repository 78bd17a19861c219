"""Write a study's data as tidy tables, a row at a time, from one snapshot of the database."""

import csv
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, select

from hunchlab.experiments.columns import (
    MEASURED_COLUMNS,
    PARTICIPANT_COLUMNS,
    TRIAL_COLUMNS,
    spreadsheet_text,
)
from hunchlab.experiments.errors import HunchlabError, StudyError
from hunchlab.experiments.loading import dump_study, load_study
from hunchlab.experiments.section import suggest
from hunchlab.webapp.store.migrate import open_store
from hunchlab.webapp.store.schema import participants, study_versions, trials
from hunchlab.webapp.workspace import Workspace

TABLES = {"trials.csv": TRIAL_COLUMNS + MEASURED_COLUMNS, "participants.csv": PARTICIPANT_COLUMNS}
ROWS_AT_ONCE = 1000

Record = Mapping[str, Any]
person = participants.c


@dataclass(frozen=True)
class Exported:
    study: str
    participants: int
    trials: int
    versions: list[str]
    bots_left_out: int


def export_study(
    workspace: Workspace,
    study: str,
    out: Path,
    *,
    include_simulated: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    """Write the tables, the codebook and each version of the study that ran into `out`.

    Previews, withdrawn people and recruiter IDs are never included. Earlier files are replaced
    only once all the new ones are whole.
    """
    with open_store(workspace.database_url) as store, store.reading() as db:
        name = _study_name(db, workspace, study)
        present = and_(person.study == name, person.stage != "withdrawn")
        kinds = ["person", "bot"] if include_simulated else ["person"]
        chosen = and_(present, person.kind.in_(kinds))
        idle_since = time.time_ns() // 1_000_000 - workspace.settings.dropout_ms
        total = (
            _count(db, chosen)
            + db.execute(
                select(func.count()).select_from(trials.join(participants)).where(chosen)
            ).scalar_one()
        )
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".export-") as scratch:
            folder = Path(scratch)
            n_trials = _write_table(
                folder / "trials.csv", _trial_records(db, chosen), lambda n: progress(n, total)
            )
            n_participants = _write_table(
                folder / "participants.csv",
                _participant_records(db, chosen, idle_since),
                lambda n: progress(n_trials + n, total),
            )
            _write_codebook(folder / "codebook.csv")
            versions = _write_versions(db, workspace, name, chosen, folder)
            for path in list(folder.iterdir()):
                path.replace(out / path.name)
        left_out = 0 if include_simulated else _count(db, and_(present, person.kind == "bot"))
    return Exported(name, n_participants, n_trials, versions, left_out)


def _study_name(db: Connection, workspace: Workspace, study: str) -> str:
    """Data can be exported even when the study's file is broken or gone."""
    served = db.scalars(select(study_versions.c.study).distinct()).all()
    if study in served:
        return study
    try:
        return load_study(study, workspace.folder).name
    except StudyError:
        if not served or study.lower().endswith(".toml"):
            raise
        raise HunchlabError(
            f"No study {study!r} has been served. {suggest(study, served)}"
        ) from None


def _count(db: Connection, chosen: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).where(chosen)).scalar_one()


def _shared_columns() -> list[ColumnElement[Any]]:
    return [
        *person["study", "version", "participant"],
        (person.kind == "bot").label("simulated"),
        (person.stage == "finished").label("finished"),
    ]


def _trial_records(db: Connection, chosen: ColumnElement[bool]) -> Iterable[Record]:
    query = (
        select(*_shared_columns(), trials)
        .select_from(participants.join(trials))
        .where(chosen)
        .order_by(person.id, trials.c.trial)
    )
    return db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)).mappings()  # type: ignore[return-value]


def _participant_records(
    db: Connection, chosen: ColumnElement[bool], idle_since: int
) -> Iterator[Record]:
    stored = select(func.count()).where(trials.c.participant_id == person.id).scalar_subquery()
    shared = _shared_columns()
    own = [column for column in person if column.name not in {c.key for c in shared}]
    query = select(*shared, *own, stored.label("trials")).where(chosen).order_by(person.id)
    for row in db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)):
        finished_at = row.finished_at
        unfinished = row.stage == "trials" and row.trials < len(row.timeline)
        yield row._asdict() | {
            "status": _status(row.stage, is_idle=row.last_seen_at <= idle_since),
            "left_in_condition": row.timeline[row.trials][1] if unfinished else None,
            "gender": _without_id(row.gender, row.recruiter_id),
            "comments": _without_id(row.comments, row.recruiter_id),
            "duration_s": None if finished_at is None else (finished_at - row.consented_at) / 1000,
        }


def _status(stage: str, *, is_idle: bool) -> str:
    ended = {"finished": "finished", "failed": "failed_check"}
    return ended.get(stage, "dropped_out" if is_idle else "active")


def _without_id(text: str | None, recruiter_id: str | None) -> str | None:
    if not text or not recruiter_id or recruiter_id.lower() not in text.lower():
        return text
    return re.sub(rf"(?<!\w){re.escape(recruiter_id)}(?!\w)", "[ID]", text, flags=re.IGNORECASE)


def _write_table(path: Path, records: Iterable[Record], report: Callable[[int], None]) -> int:
    columns = TABLES[path.name]
    cells = [(column.name, _CELL_FORMATS[column.type]) for column in columns]
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in columns)
        for count, record in enumerate(records, start=1):
            writer.writerow(
                [None if (value := record[name]) is None else show(value) for name, show in cells]
            )
            if count % ROWS_AT_ONCE == 0:
                report(count)
    return count


_CELL_FORMATS: dict[str, Callable[[Any], Any]] = {
    "text": spreadsheet_text,
    "integer": int,
    "number": float,
    "boolean": lambda value: "TRUE" if value else "FALSE",
    "time": lambda ms: datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds"),
}


def _write_codebook(path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "column", "type", "description"])
        for name, columns in TABLES.items():
            writer.writerows([name, c.name, c.type, c.description] for c in columns)


def _write_versions(
    db: Connection, workspace: Workspace, name: str, chosen: ColumnElement[bool], folder: Path
) -> list[str]:
    stored = study_versions.c
    ran = stored.version.in_(select(person.version).where(chosen))
    query = select(stored.version, stored.toml).where(stored.study == name, ran)
    texts = {row.version: row.toml for row in db.execute(query.order_by(stored.created_at))}
    try:
        current = load_study(name, workspace.folder)
    except StudyError:
        pass
    else:
        # The analysis plan and the model may have been edited without making a new version.
        if current.version in texts:
            texts[current.version] = dump_study(current)
    for version, text in texts.items():
        (folder / f"study-{version}.toml").write_text(text, encoding="utf-8")
    return list(texts)
