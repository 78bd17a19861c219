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
    _drop_block_changes()


def _drop_block_changes() -> None:
    for name in ("participant_changed", "participant_deleted", "payment_added", "payment_changed"):
        if op.get_bind().dialect.name == "postgresql":
            op.execute(f"DROP FUNCTION {name} CASCADE")  # Its trigger goes with it.
        else:
            op.execute(f"DROP TRIGGER {name}")
    op.drop_table("block_changes")
