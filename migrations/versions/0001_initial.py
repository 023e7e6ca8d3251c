"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _belongs_to_study(table: str) -> tuple[sa.Column[int], sa.ForeignKeyConstraint]:
    return (
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=f"fk_{table}_study_id", ondelete="CASCADE"),
    )


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("original_definition", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("last_number", sa.BigInteger, nullable=False),
        sa.Column("last_arrival", sa.BigInteger, nullable=False),
        sa.Column("design_position", sa.BigInteger, nullable=False),
        sa.Column("failure_streak", sa.Integer, nullable=False),
        sa.Column("demand", sa.Integer, nullable=False),
        sa.Column("queue", sa.LargeBinary),
        sa.Column("tunings", sa.JSON),
        sa.Column("checked_runs", sa.BigInteger, nullable=False),
        sa.Column("converged", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_studies"),
        sa.UniqueConstraint("name", name="uq_studies_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "runs",
        *_belongs_to_study("runs"),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("inputs", sa.LargeBinary, nullable=False),
        sa.Column("point_key", sa.BigInteger, nullable=False),
        sa.Column("outputs", sa.LargeBinary),
        sa.Column("failure", sa.Text),
        sa.Column("arrival", sa.BigInteger),
        sa.Column("lease_until", sa.Double),
        sa.Column("request_id", sa.Text),
        sa.PrimaryKeyConstraint("study_id", "number", name="pk_runs"),
        sa.UniqueConstraint("study_id", "id", name="uq_runs_study_id_id"),
    )
    op.create_index("ix_runs_study_id_status_lease_until", "runs", ["study_id", "status", "lease_until"])
    op.create_index("ix_runs_study_id_point_key", "runs", ["study_id", "point_key"])
    op.create_table(
        "tells",
        *_belongs_to_study("tells"),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("study_id", "request_id", name="pk_tells"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer, nullable=False),
        *_belongs_to_study("jobs"),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("query", sa.Text, nullable=False),
        sa.Column("wanted", sa.BigInteger, nullable=False),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("token", sa.Text),
        sa.Column("lease_until", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("failed", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("sent_at", sa.Double, nullable=False),
        sa.Column("result", sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("study_id", "kind", "query", name="uq_jobs_study_id_kind_query"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        *_belongs_to_study("models"),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("study_id", name="pk_models"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("study", sa.Text),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("hash", name="uq_tokens_hash"),
    )
