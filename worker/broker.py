"""Talks to Redis through Celery. A message only names a job's row, so losing one loses nothing."""

import logging
import threading
from typing import Any

from cachetools import TTLCache, cachedmethod
from celery import Celery

from service.store.jobs import JobRef

TASK = "emulant.job"
_MESSAGE_SECONDS = 60
"""By then the sweeper has sent a newer message."""
_PING_SECONDS = 0.3

log = logging.getLogger(__name__)


def celery_for(broker_url: str, **settings: Any) -> Celery:
    app = Celery("emulant", broker=broker_url, set_as_current=False)
    app.conf.update(task_default_queue="emulant", task_ignore_result=True, task_publish_retry=False, **settings)
    return app


class Publisher:
    """Sends wake-ups from a thread of its own, so that no request ever waits for Redis."""

    def __init__(self, broker_url: str) -> None:
        fail_fast = {"max_retries": 0, "socket_timeout": 1, "socket_connect_timeout": 1}
        self._app = celery_for(broker_url, broker_transport_options=fail_fast)
        self._unsent: dict[JobRef, None] = {}  # an ordered set
        self._changed = threading.Condition()
        self._pinged: TTLCache[Any, list[str] | None] = TTLCache(maxsize=1, ttl=3)
        self._ping_lock = threading.Condition()
        threading.Thread(target=self._keep_sending, name="publisher", daemon=True).start()

    def wake(self, job: JobRef) -> None:
        with self._changed:
            self._unsent[job] = None
            self._changed.notify()

    @cachedmethod(lambda self: self._pinged, condition=lambda self: self._ping_lock)
    def workers(self) -> list[str] | None:
        """The names of those that answer, or None if the broker is down."""
        try:
            with self._app.connection_for_write() as connection:
                return [
                    name
                    for reply in self._app.control.ping(timeout=_PING_SECONDS, connection=connection)
                    for name in reply
                ]
        except Exception:  # kombu and redis each have their own
            return None

    def _keep_sending(self) -> None:
        was_down = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent)
                batch, self._unsent = self._unsent, {}
            try:
                for job in batch:
                    self._app.send_task(TASK, job, expires=_MESSAGE_SECONDS)
                was_down = False
            except Exception as error:
                if not was_down:
                    log.warning("the broker is down; jobs will be sent again", extra={"cause": str(error)})
                was_down = True
