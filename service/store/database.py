"""Connections, transactions, the database's clock and migration."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Double, create_engine, event
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class Now(FunctionElement[float]):
    """Seconds since 1970. Leases use this one clock."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


class Database:
    def __init__(self, url: URL | str, holds_runs: bool = True) -> None:
        """A process that only writes what can be computed again need not wait for the disk at each commit."""
        self.engine = create_engine(url, pool_size=8, max_overflow=-1)
        event.listen(self.engine, "connect", partial(_configure_sqlite, "FULL" if holds_runs else "NORMAL"))
        # SQLite makes a second writer sleep and retry, which is slow and unfair between threads.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self.engine.begin() as tx:
            tx.exec_driver_sql("BEGIN")
            yield tx

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """On disk when the block ends, or rolled back if it raises."""
        with self._writer, self.engine.begin() as tx:
            tx.exec_driver_sql("BEGIN IMMEDIATE")
            yield tx

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(synchronous: str, connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late
    settings = {"busy_timeout": 60_000, "journal_mode": "WAL", "synchronous": synchronous, "fullfsync": "ON"}
    for name, value in {**settings, "foreign_keys": "ON"}.items():
        connection.execute(f"PRAGMA {name}={value}")
