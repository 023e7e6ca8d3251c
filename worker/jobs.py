"""The one job function: claim, compute outside any transaction, finish."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from sqlalchemy import Connection

from service.errors import NotFound
from service.store import jobs, notices, studies
from service.store.database import OUTAGES, Database
from service.store.jobs import Claim, JobRef
from worker.propose import propose
from worker.results import compute_result

log = logging.getLogger(__name__)


def run_in_worker(database_url: str, job: JobRef, seconds: float) -> list[JobRef]:
    """`run_job` in a process that exists for it, and may be ended if the job overruns."""
    try:
        return run_job(_database(database_url), job, seconds)
    except OUTAGES as error:  # the row stays due, and the sweeper sends it again
        log.warning("the database failed", extra={"study": job.study, "cause": str(getattr(error, "orig", error))})
        return []


@cache
def _database(url: str) -> Database:
    return Database(url, holds_runs=False)


def run_job(db: Database, job: JobRef, seconds: float = float("inf")) -> list[JobRef]:
    """One round of a job, if it is due and free. Gives the study's jobs that should be woken next."""
    with db.write() as tx:
        claim = jobs.claim(tx, job.id)
    if claim is None:
        return []
    start, about = time.perf_counter(), {"study": job.study, "job": job.kind}
    try:
        with _leased(db, claim, seconds):
            outcome = propose(db, job, claim) if job.kind == jobs.PROPOSE else compute_result(db, job, claim)
            with db.write() as tx:
                study = studies.lock(tx, job.study)
                if jobs.finish(tx, claim, outcome.version, outcome.result):
                    outcome.store(tx, study)
                return _hand_over(tx, job)
    except NotFound:  # the study was deleted meanwhile
        return []
    except OUTAGES:
        raise
    except Exception as error:
        log.exception("a job failed", extra=about)
        with db.write() as tx:
            jobs.abandon(tx, claim, f"{type(error).__name__}: {error}"[:500])
            return _hand_over(tx, job)
    finally:
        spent = round(time.perf_counter() - start, 3)
        log.log(logging.INFO if spent > 1 else logging.DEBUG, "job ended", extra={**about, "seconds": spent})


def _hand_over(tx: Connection, job: JobRef) -> list[JobRef]:
    notices.announce(tx, job.lane)
    return jobs.due_after(tx, job)


@contextmanager
def _leased(db: Database, claim: Claim, seconds: float) -> Iterator[None]:
    """Renews the lease until the block ends. Past `seconds` it ends the process: nothing else stops compiled code."""
    finished = threading.Event()
    deadline = time.monotonic() + seconds

    def keep_renewing() -> None:
        while not finished.wait(min(jobs.LEASE_SECONDS / 4, seconds)):
            overdue = time.monotonic() >= deadline
            with suppress(*OUTAGES), db.write() as tx:
                if overdue:
                    jobs.abandon(tx, claim, f"it ran past the limit of {seconds:g} seconds, which --job-seconds sets")
                else:
                    jobs.renew(tx, claim)
            if overdue:
                os._exit(1)

    threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
