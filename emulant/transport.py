"""HTTP with retries. The client makes every request safe to repeat, so any may be sent again."""

import random
import time
from typing import Any

import httpx2
import orjson

from emulant.errors import Refused, Unreachable

_TRY_AGAIN = {429, 502, 503, 504}
_FIRST_CONTACT_SECONDS = 5.0
"""A server that has never answered is more likely a wrong address than an outage."""
_LONGEST_PAUSE = 10.0
_TIMEOUT = httpx2.Timeout(330, connect=10)  # above the longest `wait`


class Transport:
    def __init__(self, url: str, retry_seconds: float, token: str | None) -> None:
        self.url = url.rstrip("/") if "://" in url else f"http://{url}"
        local = httpx2.URL(self.url).host in {"localhost", "127.0.0.1", "::1"}
        # A proxy from the environment cannot reach this machine's loopback.
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token.strip()}"} if token else {})
        self._http = httpx2.Client(headers=headers, timeout=_TIMEOUT, trust_env=not local)
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """The JSON of the final reply, however long the result takes."""
        content = self.fetch(method, path, body, **query)
        return orjson.loads(content) if content else None

    def fetch(self, method: str, path: str, body: Any = None, **query: Any) -> bytes:
        """A body of bytes is sent as it is, and any other as JSON."""
        if not isinstance(body, bytes | None):
            body = orjson.dumps(body, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
        url = httpx2.URL(self.url + path, params={key: value for key, value in query.items() if value is not None})
        while (reply := self._send(method, url, body)).status_code == 202:
            url = url.copy_with(query=httpx2.URL(reply.headers["Location"]).query)
        if not reply.is_success:
            raise _refusal(reply)
        return reply.content

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, url: httpx2.URL, content: bytes | None) -> httpx2.Response:
        patience = self._retry_seconds if self._has_answered else min(self._retry_seconds, _FIRST_CONTACT_SECONDS)
        first_failure, pause = None, 0.05
        while True:
            try:
                reply = self._http.request(method, url, content=content)
                self._has_answered = True
                if reply.status_code not in _TRY_AGAIN:
                    return reply
                cause = str(_refusal(reply))
            except httpx2.TransportError as error:
                cause = str(error) or type(error).__name__
            first_failure = first_failure or time.monotonic()
            if (left := first_failure + patience - time.monotonic()) <= 0:
                raise Unreachable(f"no answer from {self.url} ({cause}); is `emulant serve` running there?")
            time.sleep(min(pause * random.uniform(0.5, 1), left))  # so that solvers do not return in step
            pause = min(2 * pause, _LONGEST_PAUSE)


def _plain(value: Any) -> Any:
    """Arrays and numbers of other libraries."""
    return value.tolist() if hasattr(value, "tolist") else float(value)


def _refusal(reply: httpx2.Response) -> Refused:
    if reply.headers.get("Content-Type") == "application/problem+json":
        problem = reply.json()
        return Refused(reply.status_code, problem["code"], problem["detail"])
    return Refused(reply.status_code, "unexpected_reply", f"HTTP {reply.status_code}: {reply.text[:200]}")
