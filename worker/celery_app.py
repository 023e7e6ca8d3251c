"""The production way to run jobs: a Celery worker."""

import logging
import os
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import psutil
from billiard.util import get_logger
from celery import signals

from service.store.jobs import JobRef
from worker.broker import TASK, Publisher, celery_for
from worker.jobs import run_in_worker
from worker.settings import WorkerSettings
from worker.warm_up import warm_up

log = logging.getLogger(__name__)


def run_worker(settings: WorkerSettings, broker_url: str, processes: int) -> None:
    """Until SIGTERM or Ctrl-C, after which running jobs are finished."""
    app = celery_for(
        broker_url,
        task_acks_late=True,  # with the next, a busy worker holds no job that an idle one could run
        worker_prefetch_multiplier=1,
        task_time_limit=settings.job_seconds + 60,  # the job ends itself first, and records why
        # The job rows own retries. Restoring messages would add nothing, and ends the worker if Redis is down then.
        broker_transport_options={"ack_emulation": False, "socket_keepalive": True},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
    )
    publisher = cache(lambda: Publisher(broker_url))  # made in the child: a thread does not survive a fork

    @app.task(name=TASK)  # type: ignore[untyped-decorator]
    def job(*reference: Any) -> None:
        for due in run_in_worker(settings.database_url, JobRef(*reference), settings.job_seconds):
            publisher().wake(due)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # else Celery replaces the handlers
    # The pool's logger never propagates, and without a handler it reports a dead child in plain text.
    get_logger().handlers = list(logging.getLogger().handlers)
    asked_to_stop = threading.Event()
    signals.worker_shutting_down.connect(lambda **_: asked_to_stop.set(), weak=False)
    warm_up()  # before the fork, so that the children share the compiled code
    log.info("the worker is starting", extra={"processes": processes})
    alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
    name = f"{os.getpid()}@{socket.gethostname()}"
    worker = app.Worker(hostname=name, pool_cls="prefork", concurrency=processes, quiet=True, **alone)
    worker.start()
    if not asked_to_stop.is_set():
        # Celery gives up when, say, a child dies while it reconnects. All state is in the database, so start afresh.
        log.error("Celery stopped on an error, and the worker is starting again")
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        os.execv(sys.executable, sys.orig_argv)
