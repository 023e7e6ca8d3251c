"""The embedded way to run jobs: a few processes beside the server, which exist only while there is work."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import psutil

from service.logs import configure_logs
from service.store.jobs import PROPOSE, JobRef, Lane
from worker.jobs import run_in_worker
from worker.settings import WorkerSettings

_SPARE_SLOTS = 2
_HELD_UP_SECONDS = 2.0
"""A job that has waited this long behind long ones gets a spare process."""
_IDLE_SECONDS = 20.0

log = logging.getLogger(__name__)


class _Slot:
    """One process, so that a job that kills it harms no other. Only the slot's own thread touches it."""

    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._child: tuple[BaseProcess, Connection] | None = None
        self.thread = ThreadPoolExecutor(1, "slot")
        self.job: JobRef | None = None
        self.sampled_study: str | None = None
        self.idle_since: float | None = None

    def run(self, job: JobRef) -> list[JobRef]:
        if self._child is None or not self._child[0].is_alive():
            self.rest()
            context = multiprocessing.get_context("forkserver")
            ours, theirs = context.Pipe()
            with theirs:
                (process := context.Process(target=_serve, args=(theirs, self._settings), daemon=True)).start()
            self._child = process, ours
        self._child[1].send(job)
        return self._child[1].recv()

    def rest(self) -> None:
        if self._child:
            self._child[1].close()
            self._child = None


def _serve(pipe: Connection, settings: WorkerSettings) -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the server decides
    threading.Thread(target=die_with_parent, daemon=True).start()
    configure_logs(settings.log_level)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(run_in_worker(settings.database_url, pipe.recv(), settings.job_seconds))


class Pool:
    """Its processes are forked from the template that `worker.template` starts."""

    def __init__(self, settings: WorkerSettings, size: int, on_finished: Callable[[Lane], None]) -> None:
        """`on_finished` gets the lane of each job that ends."""
        self._size, self._on_finished = size, on_finished
        self._slots = [_Slot(settings) for _ in range(size + _SPARE_SLOTS)]
        self._waiting: dict[JobRef, float] = {}  # since when, oldest first
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_tidying, name="pool", daemon=True).start()

    def wake(self, job: JobRef) -> None:
        with self._lock:
            self._waiting.setdefault(job, time.monotonic())
            self._dispatch()

    def close(self) -> None:
        """Running jobs are cut short. Their rows stay due, so the next start takes them up."""
        with self._lock:
            self._closed.set()
        children = psutil.Process().children(recursive=True)
        for child in reversed(children):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        for slot in self._slots:
            slot.thread.shutdown(cancel_futures=True)

    def _dispatch(self) -> None:
        for job, since in [] if self._closed.is_set() else list(self._waiting.items()):
            if slot := self._slot_for(job, time.monotonic() - since > _HELD_UP_SECONDS):
                del self._waiting[job]
                slot.job, slot.idle_since = job, None
                slot.sampled_study = job.study if job.kind == PROPOSE else slot.sampled_study
                slot.thread.submit(self._run, slot, job)

    def _slot_for(self, job: JobRef, held_up: bool) -> _Slot | None:
        if any(slot.job and slot.job.lane == job.lane for slot in self._slots):
            return None
        # The first slot is kept for proposals, so that no result holds up a solver.
        idle = [slot for slot in self._slots[job.kind != PROPOSE : None if held_up else self._size] if not slot.job]
        cached = [slot for slot in idle if job.kind == PROPOSE and slot.sampled_study == job.study]
        return next(iter(cached + idle), None)

    def _run(self, slot: _Slot, job: JobRef) -> None:
        try:
            due = slot.run(job)
        except (EOFError, OSError) as error:
            due = []
            slot.rest()
            if not self._closed.is_set():
                about = {"study": job.study, "job": job.kind, "cause": repr(error)}
                log.error("a job's process ended abruptly", extra=about)
        with self._lock:
            slot.job, slot.idle_since = None, time.monotonic()
            self._waiting |= {follower: self._waiting.get(follower, slot.idle_since) for follower in due}
            self._dispatch()
        self._on_finished(job.lane)

    def _keep_tidying(self) -> None:
        while not self._closed.wait(0.5):
            with self._lock:
                self._dispatch()
                for slot in [] if self._closed.is_set() else self._slots:
                    if slot.idle_since and time.monotonic() - slot.idle_since > _IDLE_SECONDS:
                        slot.idle_since = slot.sampled_study = None
                        slot.thread.submit(slot.rest)
