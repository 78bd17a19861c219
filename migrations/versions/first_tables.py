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
    text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_ledger()
    op.create_table(
        "study_versions",
        Column("study", Text, primary_key=True),
        Column("version", Text, primary_key=True),
        Column("toml", Text, nullable=False),
        Column("loaded_at", BigInteger, nullable=False),
    )
    op.create_table(
        "study_controls",
        Column("study", Text, primary_key=True),
        Column("paused", Boolean, nullable=False),
        Column("cap", Integer),
        Column("plan_hash", Text),
    )
    op.create_table(
        "frozen_plans",
        Column("plan_hash", Text, primary_key=True),
        Column("study", Text, nullable=False),
        Column("toml", Text, nullable=False),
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
        Index(
            "slots_by_expiry",
            "study",
            "version",
            "kind",
            "free_at",
            postgresql_where=text("free_at IS NOT NULL"),
        ),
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
    op.create_table("health_checks", Column("filler", Text, nullable=False))
    op.create_table(
        "copies",
        Column("id", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("study", Text),
        Column("place", Text, nullable=False),
        Column("made_at", BigInteger, nullable=False),
        Column("last_participant_id", Integer),
    )
    op.create_table(
        "unscrubbed", Column("id", Integer, primary_key=True), sqlite_autoincrement=True
    )
    op.create_table(
        "erased_identities",
        Column("identity", Text, primary_key=True),
        Column("erased_at", BigInteger, nullable=False),
    )
    _add_console_tables()


def _create_ledger() -> None:
    op.create_table(
        "debts",
        Column("study", Text, primary_key=True),
        Column("identity", Text, primary_key=True),
        Column("recruiter", Text, nullable=False),
        Column("currency", Text, nullable=False),
        Column("base_cents", Integer, nullable=False),
        Column("bonus_cents", Integer, nullable=False),
        Column("owed_at", BigInteger, nullable=False),
        CheckConstraint("base_cents >= 0 AND bonus_cents >= 0", name="debts_amounts"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "payments",
        Column("study", Text, primary_key=True),
        Column("identity", Text, primary_key=True),
        Column("part", Text, primary_key=True),
        Column("attempt", Integer, primary_key=True),
        Column("cents", Integer, nullable=False),
        Column("route", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("lookalikes", Integer, nullable=False),
        Column("batch", Text),
        Column("started_at", BigInteger, nullable=False),
        Column("changed_at", BigInteger, nullable=False),
        ForeignKeyConstraint(
            ["study", "identity"], ["debts.study", "debts.identity"], name="payments_debt"
        ),
        CheckConstraint("cents >= 0", name="payments_amount"),
        CheckConstraint("part IN ('base', 'top_up', 'bonus', 'credit')", name="payments_part"),
        CheckConstraint("route IN ('approval', 'bonus', 'list', 'outside')", name="payments_route"),
        CheckConstraint(
            "state IN ('sending', 'accepted', 'exported', 'paid', 'written_off', 'void')",
            name="payments_state",
        ),
        Index(
            "payments_once",
            "study",
            "identity",
            "part",
            unique=True,
            sqlite_where=text("state <> 'void'"),
            postgresql_where=text("state <> 'void'"),
        ),
    )
    op.create_table(
        "listings",
        Column("service", Text, primary_key=True),
        Column("listing", Text, primary_key=True),
        Column("study", Text, nullable=False),
        Column("created_at", BigInteger, nullable=False),
    )
    _forbid("debts_are_fixed", "UPDATE", "debts")
    _forbid("debts_are_kept", "DELETE", "debts")
    _forbid("payments_are_kept", "DELETE", "payments")
    fixed = ["study", "identity", "part", "attempt", "cents", "route", "lookalikes", "started_at"]
    changed = " OR ".join(f"NEW.{column} <> OLD.{column}" for column in fixed)
    _forbid("payments_are_fixed", "UPDATE", "payments", changed)
    _forbid(
        "payments_move_forward",
        "UPDATE",
        "payments",
        """OLD.state || ' ' || NEW.state NOT IN (
            'sending accepted', 'sending paid', 'sending void', 'accepted paid', 'accepted void',
            'exported paid', 'exported void', 'written_off void')""",
    )
    _forbid(
        "payments_stay_within_the_debt",
        "INSERT",
        "payments",
        """(SELECT sum(cents) FROM payments
            WHERE study = NEW.study AND identity = NEW.identity AND state <> 'void')
        > (SELECT base_cents + bonus_cents FROM debts
            WHERE study = NEW.study AND identity = NEW.identity)""",
    )


def _forbid(rule: str, event: str, table: str, condition: str = "TRUE") -> None:
    """Make the database undo any such change to a row, with the rule's name as the error."""
    trigger = f"CREATE TRIGGER {rule} AFTER {event} ON {table} FOR EACH ROW"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} WHEN {condition} BEGIN SELECT RAISE(ABORT, '{rule}'); END")
        return
    op.execute(
        f"""CREATE FUNCTION {rule}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF {condition} THEN RAISE check_violation USING MESSAGE = '{rule}'; END IF;
            RETURN NULL;
        END $$"""
    )
    op.execute(f"{trigger} EXECUTE FUNCTION {rule}()")


def _add_console_tables() -> None:
    op.create_table("console_password", Column("password_hash", Text, primary_key=True))
    op.create_table(
        "console_logins",
        Column("key_hash", Text, primary_key=True),
        Column("expires_at", BigInteger, nullable=False),
    )
    op.create_table(
        "console_attempts",
        Column("source", Text, nullable=False),
        Column("tried_at", BigInteger, nullable=False),
    )
    op.create_table(
        "block_changes",
        Column("block", Integer, primary_key=True, autoincrement=False),
        Column("changes", BigInteger, nullable=False),
    )
    is_unusual = """OLD.stage NOT IN ('check', 'trials') OR NEW.stage = 'withdrawn'
        OR NEW.last_seen_at - OLD.last_seen_at > 300000"""
    _count_changes("participant_changed", "UPDATE", "participants", "OLD.id / 256", is_unusual)
    _count_changes("participant_deleted", "DELETE", "participants", "OLD.id / 256")
    _count_changes("payment_added", "INSERT", "payments", "-1")
    _count_changes("payment_changed", "UPDATE", "payments", "-1")


def _count_changes(name: str, event: str, table: str, block: str, condition: str = "TRUE") -> None:
    """Make the database add one to a row of `block_changes` at each such change."""
    trigger = f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW WHEN ({condition})"
    count = f"""INSERT INTO block_changes (block, changes) VALUES ({block}, 1)
        ON CONFLICT (block) DO UPDATE SET changes = block_changes.changes + 1;"""
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN {count} END")
        return
    body = f"BEGIN {count} RETURN NULL; END"
    op.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
    op.execute(f"{trigger} EXECUTE FUNCTION {name}()")
