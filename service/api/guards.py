"""Keeps web pages from using the server, above all one on loopback without tokens."""

import re

from fastapi import Request

from core.spec import brief
from service.errors import Forbidden, Malformed

_LOOPBACK_HOST = re.compile(r"(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?", re.IGNORECASE)


def check_host(request: Request) -> None:
    """Against DNS rebinding. Where tokens are required they guard instead, and any name will do."""
    host = request.headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host):
        raise Malformed("foreign_host", f"Host {brief(host)} is not this machine; use localhost, or create a token")


def check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if origin is not None and request.method != "GET" and origin.partition("://")[2] != request.headers.get("host"):
        raise Forbidden("foreign_origin", f"a page from Origin {brief(origin)} may not change anything here")
