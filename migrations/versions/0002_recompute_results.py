"""Drops the results that 0.1.0 computed, whose intervals may be too narrow. They are computed on demand."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("DELETE FROM jobs WHERE kind <> 'propose'")
