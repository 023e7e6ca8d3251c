"""Sends neglected jobs again, which covers a lost wake-up and a dead worker."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from service.store import jobs
from service.store.database import OUTAGES
from service.studies.context import Context

INTERVAL_SECONDS = 2.0

log = logging.getLogger(__name__)


def sweep(context: Context) -> None:
    with context.db.write() as tx:
        neglected = jobs.sweep(tx, INTERVAL_SECONDS)
    for job in neglected:
        context.wake(job)


@contextmanager
def sweeping(context: Context) -> Iterator[None]:
    """Sweep at once and then on a timer, until the block ends."""
    stop = threading.Event()

    def keep_sweeping() -> None:
        while not stop.is_set():
            try:
                sweep(context)
            except OUTAGES as error:
                log.warning("the database failed", extra={"cause": str(getattr(error, "orig", error))})
            except Exception:
                log.exception("the sweep for neglected jobs failed; it will be repeated")
            stop.wait(INTERVAL_SECONDS)

    thread = threading.Thread(target=keep_sweeping, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
