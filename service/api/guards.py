"""Keeps web pages from using a server that listens on loopback without tokens."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from core.spec import brief
from service.api.problems import problem_response
from service.errors import Forbidden, Malformed, ServiceError

_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (problem_response(refusal) if refusal else self._app)(scope, receive, send)


def _refusal(method: str, headers: Headers) -> ServiceError | None:
    host, origin = headers.get("host", ""), headers.get("origin")
    if not _LOOPBACK_HOST.fullmatch(host):  # as after DNS rebinding
        return Malformed("foreign_host", f"Host {brief(host)} is not this machine; use localhost or 127.0.0.1")
    if origin is not None and method not in _SAFE_METHODS and origin.partition("://")[2] != host:
        return Forbidden("foreign_origin", f"a page from Origin {brief(origin)} may not change anything here")
    return None
