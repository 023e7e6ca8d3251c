"""The embedded way to run jobs: a few spawned processes beside the server."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from service.logs import configure_logs
from service.store.jobs import PROPOSE, JobRef
from worker.jobs import run_in_worker
from worker.settings import WorkerSettings
from worker.warm_up import warm_up

_SPARE_SLOTS = 2
_HELD_UP_SECONDS = 3.0
"""A job that has waited this long behind long ones gets a spare process."""
_SPARE_IDLE_SECONDS = 60.0

log = logging.getLogger(__name__)


class _Slot:
    """A pool of one process, so that a job that kills it harms no other."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self.job: JobRef | None = None
        self.sampled_study: str | None = None
        self.changed_at = time.monotonic()
        self._spawn()

    def _spawn(self) -> None:
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (self._settings,))
        self.warm = self._executor.submit(warm_up)

    def submit(self, job: JobRef) -> Future[list[JobRef]]:
        self.job, self.changed_at = job, time.monotonic()
        if job.kind == PROPOSE:
            self.sampled_study = job.study
        call = partial(run_in_worker, self._settings.database_url, job, self._settings.job_seconds)
        try:
            return self._executor.submit(call)
        except BrokenProcessPool:
            self._spawn()
            return self._executor.submit(call)

    def close(self, wait: bool) -> None:
        self._executor.shutdown(wait, cancel_futures=True)


def _start(settings: WorkerSettings) -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the server decides
    threading.Thread(target=die_with_parent, daemon=True).start()
    configure_logs(settings.log_level)


class Pool:
    def __init__(self, settings: WorkerSettings, size: int, on_finished: Callable[[str], None]) -> None:
        """`on_finished` gets the study's name whenever a job ends."""
        self._settings, self.size, self._on_finished = settings, size, on_finished
        self._slots = [_Slot(settings) for _ in range(size)]
        self._waiting: dict[JobRef, float] = {}  # since when, oldest first
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_resizing, name="pool", daemon=True).start()

    def wake(self, job: JobRef) -> None:
        with self._lock:
            self._waiting.setdefault(job, time.monotonic())
        self._dispatch()

    def close(self) -> None:
        """Running jobs are cut short. Their rows stay due, so the next start takes them up."""
        with self._lock:
            self._closed.set()
        for child in multiprocessing.active_children():
            child.kill()
        for slot in self._slots:
            slot.close(wait=True)

    def _dispatch(self) -> None:
        started = []
        with self._lock:
            for job in [] if self._closed.is_set() else list(self._waiting):
                if not self._is_running(job) and (slot := self._slot_for(job)):
                    del self._waiting[job]
                    started.append((slot, job, slot.submit(job)))
        for slot, job, future in started:
            future.add_done_callback(partial(self._finished, slot, job))

    def _is_running(self, job: JobRef) -> bool:
        return any(slot.job and slot.job.lane == job.lane for slot in self._slots)

    def _slot_for(self, job: JobRef) -> _Slot | None:
        # The first slot is kept for proposals, so that no result holds up a solver.
        idle = [slot for slot in self._slots[job.kind != PROPOSE :] if slot.job is None]
        cached = [slot for slot in idle if job.kind == PROPOSE and slot.sampled_study == job.study]
        return next(iter(cached + idle), None)

    def _finished(self, slot: _Slot, job: JobRef, future: Future[list[JobRef]]) -> None:
        if self._closed.is_set():
            return
        if error := future.exception():
            log.error(
                "a job's process ended abruptly", extra={"study": job.study, "job": job.kind, "cause": repr(error)}
            )
        with self._lock:
            slot.job, slot.changed_at = None, time.monotonic()
            for due in [] if error else future.result():
                self._waiting.setdefault(due, slot.changed_at)
        self._on_finished(job.study)
        self._dispatch()

    def _keep_resizing(self) -> None:
        while not self._closed.wait(1):
            with self._lock:
                now, last = time.monotonic(), self._slots[-1]
                oldest = min((since for job, since in self._waiting.items() if not self._is_running(job)), default=now)
                starting = not all(slot.warm.done() for slot in self._slots)
                if now - oldest > _HELD_UP_SECONDS and len(self._slots) < self.size + _SPARE_SLOTS and not starting:
                    self._slots.append(_Slot(self._settings))
                elif len(self._slots) > self.size and not last.job and now - last.changed_at > _SPARE_IDLE_SECONDS:
                    self._slots.pop().close(wait=False)
            self._dispatch()
