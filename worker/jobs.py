"""The one job function: claim, compute outside any transaction, finish."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from service.errors import NotFound
from service.store import jobs, studies
from service.store.database import Database
from service.store.jobs import Claim, JobRef
from worker.propose import propose
from worker.results import compute_result

DEADLINE_SECONDS = 3600.0

log = logging.getLogger(__name__)


def run_job(db: Database, job: JobRef, on_deadline: Callable[[], None] = lambda: None) -> bool:
    """One round of a job, if it is due and free. True if it should go round again."""
    with db.write() as tx:
        claim = jobs.claim(tx, job.id)
    if claim is None:
        return False
    try:
        with _leased(db, claim, on_deadline):
            outcome = propose(db, job, claim) if job.kind == jobs.PROPOSE else compute_result(db, job, claim)
        with db.write() as tx:
            study = studies.lock(tx, job.study)
            wanted = jobs.finish(tx, claim, outcome.version, outcome.result)
            if wanted is None:
                return False
            outcome.store(tx, study)
        return wanted > outcome.version
    except NotFound:  # the study was deleted meanwhile
        return False
    except Exception as error:
        log.exception("the %s job of study %s failed", job.kind, job.study)
        with db.write() as tx:
            jobs.abandon(tx, claim, f"{type(error).__name__}: {error}"[:500])
        return True


@contextmanager
def _leased(db: Database, claim: Claim, on_deadline: Callable[[], None]) -> Iterator[None]:
    """Renews the lease until the block ends or the deadline passes, so that a hung job loses its claim."""
    finished = threading.Event()
    deadline = time.monotonic() + DEADLINE_SECONDS

    def keep_renewing() -> None:
        while not finished.wait(jobs.LEASE_SECONDS / 4):
            if time.monotonic() > deadline:
                on_deadline()
                return
            with suppress(OperationalError), db.write() as tx:
                jobs.renew(tx, claim)

    threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
