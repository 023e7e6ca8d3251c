"""On PostgreSQL, tells every API process that a study's job has ended. A notice may be lost."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, func, select

from service.store.database import OUTAGES, Database
from service.store.jobs import Lane

_CHANNEL = "emulant_jobs"

log = logging.getLogger(__name__)


def announce(tx: Connection, lane: Lane) -> None:
    """It is sent at the commit."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_notify(_CHANNEL, json.dumps(lane))))


@contextmanager
def listening(db: Database, on_notice: Callable[[Lane], None]) -> Iterator[None]:
    """Calls `on_notice` with each lane, from a thread, until the block ends."""
    stop = threading.Event()

    def listen() -> None:
        with db.engine.connect() as connection:
            driver = connection.connection.driver_connection
            connection.detach()
            connection.exec_driver_sql(f"LISTEN {_CHANNEL}")
            connection.commit()
            try:
                while driver and not stop.is_set():
                    for notice in driver.notifies(timeout=1):
                        on_notice(Lane(*json.loads(notice.payload)))
            finally:
                connection.invalidate()  # closed with no rollback, which a dead server could not take

    def keep_listening() -> None:
        while not stop.is_set():
            try:
                listen()
            except (*OUTAGES, db.engine.dialect.loaded_dbapi.Error) as error:
                log.debug("lost the database's notices, and will listen again: %s", error)
                stop.wait(1)

    if not db.is_sqlite:
        threading.Thread(target=keep_listening, name="notices", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
