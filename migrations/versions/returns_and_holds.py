"""The second format of the database."""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("participants", Column("returned_at", BigInteger))
    op.add_column("participants", Column("clock_origin", Text))
    op.add_column("payments", Column("place", Text))
    op.create_table("payment_holds", Column("restored_at", BigInteger, nullable=False))
    with op.batch_alter_table("trials", table_kwargs={"sqlite_with_rowid": False}) as trials:
        trials.drop_constraint("trials_answer_or_timeout", type_="check")
        trials.create_check_constraint(
            "trials_answer_or_timeout", "NOT (timed_out AND judgment IS NOT NULL)"
        )
    _count_returns()


def _count_returns() -> None:
    """Tell the console of a return, which can come while a run is still under way."""
    trigger = """CREATE TRIGGER participant_returned AFTER UPDATE OF returned_at ON participants
        FOR EACH ROW WHEN (coalesce(OLD.returned_at, 0) <> coalesce(NEW.returned_at, 0))"""
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"{trigger} EXECUTE FUNCTION participant_changed()")
        return
    op.execute(
        f"""{trigger} BEGIN INSERT INTO block_changes (block, changes) VALUES (OLD.id / 256, 1)
        ON CONFLICT (block) DO UPDATE SET changes = block_changes.changes + 1; END"""
    )
