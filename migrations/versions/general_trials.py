"""The second format: a trial holds any questions' answers, and the questionnaire is a trial."""

import tomllib
from functools import lru_cache, partial
from typing import Any

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Row,
    Table,
    Text,
    bindparam,
    select,
    text,
)

revision = "0002"
down_revision = "0001"

PEOPLE_AT_ONCE = 100
QUESTIONNAIRE = ("age", "gender", "comments")
PLACE = ("block", "item", "repetition", "levels", "shown")


def upgrade() -> None:
    _drop_block_changes()
    op.add_column("participants", Column("returned_at", BigInteger))
    op.add_column("participants", Column("clock_origin", Text))
    op.add_column("payments", Column("place", Text))
    op.create_table("payment_holds", Column("restored_at", BigInteger, nullable=False))
    op.create_table(
        "pictures",
        Column("file", Text, primary_key=True),
        Column("content", LargeBinary, nullable=False),
    )
    op.rename_table("trials", "old_trials")
    holder = ForeignKey("participants.id", name="trials_participant", ondelete="CASCADE")
    trials = op.create_table(
        "trials",
        Column("participant_id", Integer, holder),
        Column("trial", Integer),
        Column("block", Text, nullable=False),
        Column("item", Text, nullable=False),
        Column("repetition", Integer, nullable=False),
        Column("levels", JSON, nullable=False),
        Column("shown", JSON, nullable=False),
        Column("answers", JSON, nullable=False),
        Column("bonus_cents", Integer, nullable=False),
        Column("flags", Text, nullable=False),
        Column("frame_ms", Double),
        Column("onset_method", Text),
        Column("pointer_presses", Integer),
        Column("key_presses", Integer),
        Column("pastes", Integer),
        Column("untrusted_events", Integer),
        Column("automated_browser", Boolean),
        Column("received_at", BigInteger, nullable=False),
        PrimaryKeyConstraint("participant_id", "trial", name="trials_once_each"),
        sqlite_with_rowid=False,
    )
    _convert(op.get_bind(), trials)
    op.drop_table("old_trials")
    for name in QUESTIONNAIRE:
        op.drop_column("participants", name)


def _drop_block_changes() -> None:
    for name in ("participant_changed", "participant_deleted", "payment_added", "payment_changed"):
        if op.get_bind().dialect.name == "postgresql":
            op.execute(f"DROP FUNCTION {name} CASCADE")  # Its trigger goes with it.
        else:
            op.execute(f"DROP TRIGGER {name}")
    op.drop_table("block_changes")


def _convert(db: Connection, trials: Table) -> None:
    people, old = (Table(n, MetaData(), autoload_with=db) for n in ("participants", "old_trials"))
    read_study = lru_cache(maxsize=64)(partial(_read_study, db))
    in_order = select(people).order_by(people.c.id).limit(PEOPLE_AT_ONCE)
    # PostgreSQL only hides a dropped column, so its text must leave each row first.
    rewrite = people.update().filter_by(id=bindparam("row")).values(dict.fromkeys(QUESTIONNAIRE))
    last = 0
    while batch := db.execute(in_order.where(people.c.id > last)).all():
        first, last = batch[0].id, batch[-1].id
        studies = {person.id: read_study(person.study, person.version) for person in batch}
        timelines = {person.id: _timeline(person, studies[person.id]) for person in batch}
        rows = [
            _trial(row, studies[row.participant_id])
            for row in db.execute(select(old).where(old.c.participant_id.between(first, last)))
        ]
        rows += [
            _questionnaire(person, timelines[person.id])
            for person in batch
            if person.stage == "finished" and studies[person.id]["questionnaire"]
        ]
        if rows:
            db.execute(trials.insert(), rows)
        db.execute(rewrite, [{"row": row, "timeline": each} for row, each in timelines.items()])


def _read_study(db: Connection, name: str, version: str) -> dict[str, Any]:
    """A stored study file, which spells out every default, and the cue set of each item's label."""
    query = text("SELECT toml FROM study_versions WHERE study = :name AND version = :version")
    study = tomllib.loads(db.execute(query, {"name": name, "version": version}).scalar_one())
    labels = {f"{item['name']}-{s}": s for s in study["cue_sets"] for item in study["items"]}
    return study | {"cue_set_of": labels}


def _timeline(person: Row[Any], study: dict[str, Any]) -> list[Any]:
    timeline = [_place(study, *trial) for trial in person.timeline]
    if timeline and study["questionnaire"]:  # A withdrawal leaves it empty.
        timeline.append(["questionnaire", "", 1, {}, {}])
    return timeline


def _place(
    study: dict[str, Any], item: str, condition: str, digits: list[int], probe: int | None
) -> list[Any]:
    levels = _present(cue_set=study["cue_set_of"].get(item), condition=condition)
    return ["main", item, 1, levels, _present(digits=digits, probe=probe)]


def _trial(old: Row[Any], study: dict[str, Any]) -> dict[str, Any]:
    digits = [int(digit) for digit in old.digits.split()]
    place = _place(study, old.item, old.condition, digits, old.probe)
    digit_ms = [float(ms) for ms in old.digit_ms.split()]
    probe_cents = study["pay"]["probe_cents"] if old.probe_correct else 0
    answers = _present(
        cue=_present(shown_ms=old.cue_ms),
        digits=_present(value=digit_ms, shown_ms=sum(digit_ms) or None),
        judgment=_present(
            value=old.judgment,
            rt_ms=old.rt_ms,
            timed_out=old.timed_out or None,
            at_timeout=old.slider_at_timeout,
            shown_ms=old.question_ms,
            input=old.input,
            cents=old.bonus_cents - probe_cents or None,
        ),
        probe=_present(
            value=old.probe_answer,
            rt_ms=old.probe_rt_ms,
            correct=old.probe_correct,
            cents=probe_cents or None,
        ),
    )
    same = ("participant_id", "trial", "bonus_cents", "flags", "frame_ms", "received_at")
    unchanged = {name: getattr(old, name) for name in same}
    return dict(zip(PLACE, place, strict=True), answers=answers, **unchanged)


def _questionnaire(person: Row[Any], timeline: list[Any]) -> dict[str, Any]:
    return dict(
        zip(PLACE, timeline[-1], strict=True),
        participant_id=person.id,
        trial=len(timeline),
        answers=_present(**{name: _present(value=getattr(person, name)) for name in QUESTIONNAIRE}),
        bonus_cents=0,
        flags="",
        frame_ms=None,
        received_at=person.finished_at,
    )


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, [], {})}
