"""Connections, transactions and the database's clock, on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from sqlalchemy import Connection, Double, Engine, create_engine, event, exc, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""The database is down, full, read-only or overloaded. The same work may succeed later."""

_POSTGRESQL_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "30", "tcp_user_timeout": "30000"}


class Now(FunctionElement[float]):
    """Seconds since 1970. Leases use this one clock."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _now_on_postgresql(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


class Database:
    def __init__(self, url: str, holds_runs: bool = True) -> None:
        """A process that only writes what can be computed again need not wait for the disk at each commit."""
        self.url, self.is_sqlite = url, url.startswith("sqlite")
        self.engine = (_sqlite if self.is_sqlite else _postgresql)(url, holds_runs)
        self._snapshots = (
            self.engine if self.is_sqlite else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )
        # SQLite makes a second writer sleep and retry, which is slow and unfair between threads.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self._snapshots.begin() as tx:
            if self.is_sqlite:
                tx.exec_driver_sql("BEGIN")
            yield tx

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """On disk when the block ends, or rolled back if it raises."""
        with self._writer, self.engine.begin() as tx:
            if self.is_sqlite:
                tx.exec_driver_sql("BEGIN IMMEDIATE")
            yield tx

    def close(self) -> None:
        self.engine.dispose()


def _sqlite(url: str, durable: bool) -> Engine:
    engine = create_engine(url, pool_size=8, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # the driver's own BEGIN comes too late
        durability = {"journal_mode": "WAL", "synchronous": "FULL" if durable else "NORMAL", "fullfsync": "ON"}
        for name, value in {"busy_timeout": 60_000, **durability, "foreign_keys": "ON"}.items():
            connection.execute(f"PRAGMA {name}={value}")

    return engine


def _postgresql(url: str, durable: bool) -> Engine:
    given = make_url(url)
    complete = given.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **given.query})
    engine = create_engine(complete, pool_size=10, max_overflow=10, pool_pre_ping=True, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        if not durable or connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute(f"SET synchronous_commit = {'on' if durable else 'off'}")
        connection.execute("SET idle_in_transaction_session_timeout = '5min'")  # a frozen process frees its locks
        connection.commit()

    return engine
