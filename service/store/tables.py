"""The tables. Times are seconds since 1970 by the database's clock; arrays are little-endian float64."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _study_id(primary_key: bool = True) -> Column[int]:
    owner = ForeignKey("studies.id", ondelete="CASCADE")
    return Column("study_id", Integer, owner, primary_key=primary_key, nullable=False)


studies = Table(
    "studies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("definition", Text, nullable=False),
    Column("original_definition", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    # Rises with every change that results must reflect.
    Column("version", BigInteger, nullable=False, default=0),
    Column("last_number", BigInteger, nullable=False, default=0),
    Column("last_arrival", BigInteger, nullable=False, default=0),
    Column("design_position", BigInteger, nullable=False, default=0),
    Column("failure_streak", Integer, nullable=False, default=0),
    # How many points the last ask wanted from the model; 0 until one does.
    Column("demand", Integer, nullable=False, default=0),
    # The next points, best first. NULL if the last job found no model to ask.
    Column("queue", LargeBinary, default=b""),
    Column("tunings", JSON),
    # The completed runs at the last check of the tolerance, and its outcome.
    Column("checked_runs", BigInteger, nullable=False, default=0),
    Column("converged", Boolean, nullable=False, default=False),
    sqlite_autoincrement=True,  # caches are keyed by id, so none may be used twice
)

runs = Table(
    "runs",
    metadata,
    _study_id(),
    Column("number", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    # "expired" is stored once the point is handed out again. Before that it follows from the lease.
    Column("status", Text, nullable=False),
    Column("inputs", LargeBinary, nullable=False),
    Column("point_key", BigInteger, nullable=False),
    Column("outputs", LargeBinary),
    Column("failure", Text),
    # The order in which results came, which sampling follows.
    Column("arrival", BigInteger),
    Column("lease_until", Double),
    Column("request_id", Text),
    UniqueConstraint("study_id", "id"),
    Index(None, "study_id", "status", "lease_until"),
    Index(None, "study_id", "point_key"),
)

tells = Table(
    "tells",
    metadata,
    _study_id(),
    Column("request_id", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("reply", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    _study_id(primary_key=False),
    Column("kind", Text, nullable=False),
    Column("query", Text, nullable=False),
    Column("wanted", BigInteger, nullable=False),
    Column("done", BigInteger, nullable=False, default=0),
    Column("token", Text),
    Column("lease_until", Double, nullable=False, default=0.0),
    Column("attempts", Integer, nullable=False, default=0),
    Column("failed", Boolean, nullable=False, default=False),
    Column("error", Text),
    Column("sent_at", Double, nullable=False, default=0.0),
    Column("result", LargeBinary),
    UniqueConstraint("study_id", "kind", "query"),
    sqlite_autoincrement=True,
)

models = Table(
    "models",
    metadata,
    _study_id(),
    Column("version", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("study", Text),
    Column("label", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked", Boolean, nullable=False, default=False),
)
