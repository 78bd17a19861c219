"""The first format of the database."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    Text,
    UniqueConstraint,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "study_versions",
        Column("study", Text, primary_key=True),
        Column("version", Text, primary_key=True),
        Column("toml", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
    )
    op.create_table(
        "study_controls",
        Column("study", Text, primary_key=True),
        Column("paused", Boolean, nullable=False),
        Column("cap", Integer),
        Column("plan_hash", Text),
    )
    op.create_table(
        "participants",
        Column("id", Integer, primary_key=True),
        Column("participant", Text, nullable=False),
        Column("study", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("identity", Text, nullable=False),
        Column("recruiter", Text, nullable=False),
        Column("recruiter_id", Text),
        Column("recruiter_details", JSON, nullable=False),
        Column("plan_hash", Text),
        Column("slot", Integer, nullable=False),
        Column("timeline", JSON, nullable=False),
        Column("stage", Text, nullable=False),
        Column("check_attempts", Integer, nullable=False),
        Column("tab", Text, nullable=False),
        Column("resumes", Integer, nullable=False),
        Column("begun", Integer),
        Column("currency", Text, nullable=False),
        Column("base_cents", Integer, nullable=False),
        Column("bonus_cents", Integer, nullable=False),
        Column("completion_code", Text),
        Column("flags", Text, nullable=False),
        Column("age", Integer),
        Column("gender", Text),
        Column("comments", Text),
        Column("consented_at", BigInteger, nullable=False),
        Column("started_at", BigInteger),
        Column("last_seen_at", BigInteger, nullable=False),
        Column("finished_at", BigInteger),
        ForeignKeyConstraint(
            ["study", "version"],
            ["study_versions.study", "study_versions.version"],
            name="participants_version",
        ),
        UniqueConstraint("participant", name="participants_pseudonym"),
        UniqueConstraint("identity", "study", name="participants_once_per_study"),
        CheckConstraint("kind IN ('person', 'preview', 'bot')", name="participants_kind"),
        CheckConstraint(
            "stage IN ('check', 'trials', 'finished', 'failed', 'withdrawn')",
            name="participants_stage",
        ),
        Index("participants_by_study", "study", "kind", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "slots",
        Column("study", Text, primary_key=True),
        Column("version", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("slot", Integer, primary_key=True),
        Column("participant_id", Integer, ForeignKey("participants.id", name="slots_holder")),
        Column("free_at", BigInteger),
        UniqueConstraint("participant_id", name="slots_one_each"),
        Index("slots_by_expiry", "study", "version", "kind", "free_at"),
    )
    op.create_table(
        "trials",
        Column(
            "participant_id",
            Integer,
            ForeignKey("participants.id", name="trials_participant", ondelete="CASCADE"),
            primary_key=True,
        ),
        Column("trial", Integer, primary_key=True),
        Column("item", Text, nullable=False),
        Column("condition", Text, nullable=False),
        Column("cue_set", Text, nullable=False),
        Column("unpacking", Text, nullable=False),
        Column("judgment", Integer),
        Column("rt_ms", Double),
        Column("timed_out", Boolean, nullable=False),
        Column("slider_at_timeout", Integer),
        Column("digits", Text, nullable=False),
        Column("probe", Integer),
        Column("probe_answer", Boolean),
        Column("probe_correct", Boolean),
        Column("bonus_cents", Integer, nullable=False),
        Column("flags", Text, nullable=False),
        Column("input", Text),
        Column("cue_ms", Double),
        Column("question_ms", Double),
        Column("digit_ms", Text, nullable=False),
        Column("probe_rt_ms", Double),
        Column("frame_ms", Double),
        Column("received_at", BigInteger, nullable=False),
        CheckConstraint("timed_out = (judgment IS NULL)", name="trials_answer_or_timeout"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erased_identities",
        Column("identity", Text, primary_key=True),
        Column("erased_at", BigInteger, nullable=False),
    )
