"""The embedded way to run jobs: a few spawned processes beside the server."""

import logging
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from service.store.jobs import PROPOSE, JobRef
from worker import process

log = logging.getLogger(__name__)


class _Slot:
    """A pool of one process, so that a job that kills it harms no other."""

    def __init__(self) -> None:
        self.job: JobRef | None = None
        self.sampled_study: str | None = None
        self._spawn()

    def _spawn(self) -> None:
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), process.start)
        self._executor.submit(process.warm_up)

    def submit(self, database_url: str, job: JobRef) -> Future[bool]:
        self.job = job
        if job.kind == PROPOSE:
            self.sampled_study = job.study
        try:
            return self._executor.submit(process.run, database_url, job)
        except BrokenProcessPool:
            self._spawn()
            return self._executor.submit(process.run, database_url, job)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


class Pool:
    def __init__(self, database_url: str, size: int, on_finished: Callable[[str], None]) -> None:
        """`on_finished` gets the study's name whenever a job ends."""
        self._database_url, self._on_finished = database_url, on_finished
        self._slots = [_Slot() for _ in range(size)]
        self._waiting: dict[JobRef, None] = {}  # an ordered set
        self._lock = threading.Lock()
        self._closed = False

    def wake(self, job: JobRef) -> None:
        with self._lock:
            self._waiting[job] = None
        self._dispatch()

    def close(self) -> None:
        """Running jobs are cut short. Their rows stay due, so the next start takes them up."""
        with self._lock:
            self._closed = True
        for child in multiprocessing.active_children():
            child.kill()
        for slot in self._slots:
            slot.close()

    def _dispatch(self) -> None:
        started = []
        with self._lock:
            for job in [] if self._closed else list(self._waiting):
                if slot := self._slot_for(job):
                    del self._waiting[job]
                    started.append((slot, job, slot.submit(self._database_url, job)))
        for slot, job, future in started:
            future.add_done_callback(partial(self._finished, slot, job))

    def _slot_for(self, job: JobRef) -> _Slot | None:
        if any(slot.job == job for slot in self._slots):
            return None
        # The first slot is kept for proposals, so that no result holds up a solver.
        allowed = self._slots if job.kind == PROPOSE else self._slots[:0:-1]
        idle = [slot for slot in allowed if slot.job is None]
        warm = [slot for slot in idle if job.kind == PROPOSE and slot.sampled_study == job.study]
        return next(iter(warm + idle), None)

    def _finished(self, slot: _Slot, job: JobRef, future: Future[bool]) -> None:
        if self._closed:
            return
        if error := future.exception():
            log.error(
                "the %s job of study %s ended abruptly, and will be tried again: %r",
                job.kind,
                job.study,
                error,
            )
        with self._lock:
            slot.job = None
            if not error and future.result():
                self._waiting[job] = None
        self._on_finished(job.study)
        self._dispatch()
