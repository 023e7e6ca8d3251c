"""Long polls. A waiting request holds no thread and no connection to the database."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from service import limits
from service.errors import Overloaded, Unavailable
from service.store.jobs import Lane

Answer = TypeVar("Answer")

_POLL_SECONDS = 4.0
"""In case a notice is lost."""


class Waiters:
    def __init__(self) -> None:
        self._events: dict[Lane, set[asyncio.Event]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closing = False
        self.count = 0

    def notify(self, lane: Lane) -> None:
        """A job of this lane has ended. Any thread may call it."""
        if self._loop and lane in self._events:
            self._loop.call_soon_threadsafe(self._wake, lane)

    def waiting(self, lane: Lane) -> int:
        return len(self._events.get(lane, ()))

    def close(self) -> None:
        """Send the waiting requests away, so that a shutdown need not wait for them."""
        self._closing = True
        for lane in self._events:
            self._wake(lane)

    async def poll(
        self, request: Request, lane: Lane, seconds: float, attempt: Callable[[bool], Answer | None]
    ) -> Answer:
        """Call `attempt` in a thread until it answers, which it must when its argument is False."""
        deadline = time.monotonic() + seconds
        with self._listening(lane) as finished:
            if (answer := await run_in_threadpool(attempt, seconds > 0)) is not None:
                return answer
            with self._admitted():
                while answer is None:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(deadline - time.monotonic(), _POLL_SECONDS)):
                            await finished.wait()
                    if self._closing:
                        raise Unavailable("shutting_down", "the server is stopping; send the request again")
                    if await request.is_disconnected():  # else runs would be issued to nobody
                        raise ClientDisconnect
                    finished.clear()
                    answer = await run_in_threadpool(attempt, time.monotonic() < deadline)
            return answer

    @contextmanager
    def _admitted(self) -> Iterator[None]:
        if self.count >= limits.WAITING_REQUESTS:
            detail = f"{limits.WAITING_REQUESTS} requests are waiting already, which is the limit"
            raise Overloaded("too_many_waiting", f"{detail}; send this one again shortly")
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1

    @contextmanager
    def _listening(self, lane: Lane) -> Iterator[asyncio.Event]:
        self._loop = asyncio.get_running_loop()
        event = asyncio.Event()
        self._events.setdefault(lane, set()).add(event)
        try:
            yield event
        finally:
            self._events[lane].remove(event)
            if not self._events[lane]:
                del self._events[lane]

    def _wake(self, lane: Lane) -> None:
        for event in self._events.get(lane, ()):
            event.set()
