"""What all routes share: the checks before them, how a body is read, and how the service is reached."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic_core import from_json

from service import limits
from service.api.access import action_of, authorise
from service.api.guards import check_origin
from service.api.problems import MEDIA_TYPE
from service.api.waiting import Waiters
from service.errors import Malformed, TooLarge
from service.studies.context import Context


def context_of(request: Request) -> Context:
    return request.app.state.context


def waiters_of(request: Request) -> Waiters:
    return request.app.state.waiters


def router(prefix: str, tag: str) -> APIRouter:
    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    errors: dict[int | str, dict[str, Any]] = {"4XX": {"description": "Refused", "content": problem}}
    return APIRouter(prefix=prefix, tags=[tag], responses=errors, route_class=_GuardedRoute)


async def read_body(request: Request, limit: int) -> bytes:
    too_large = TooLarge("too_large", f"the body is over the limit of {limit} bytes; send it in parts")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) > limit:
            raise too_large
    return b"".join(chunks)


def raw_body(description: str) -> dict[str, Any]:
    """Describes a route that reads its body with `read_file`."""
    content = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    return {"requestBody": {"description": description, "required": True, "content": content}}


TABLE_BODY = raw_body("A CSV, TSV, xlsx or Dakota tabular file, as `curl --data-binary @FILE` sends it")


async def read_file(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Malformed("unreadable_table", "send the file itself as the body, as `curl --data-binary @FILE` does")
    return await read_body(request, limits.BODY_BYTES)


class _JsonRequest(Request):
    """A request whose body is JSON whatever its Content-Type says, so that plain `curl -d` works."""

    def __init__(self, request: Request, body: bytes) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._body = body.removeprefix(BOM_UTF8).strip()
        try:
            self._json = from_json(self._body) if self._body else None
        except ValueError as error:
            detail = f"the body is not valid JSON: {error}. Names need double quotes, and numbers look like 0.5"
            if "recursion limit" in str(error):
                detail = "the body is nested past the limit of 200 levels"
            raise Malformed("malformed_json", detail) from error


class _GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        limit = limits.ARCHIVE_BYTES if self.name == "import_study" else limits.BODY_BYTES

        async def check_and_handle(request: Request) -> Response:
            """No byte of a body is read before its sender is known."""
            check_origin(request)
            if (action := action_of(self.name, request.method)) != "public":
                check = partial(authorise, db := context_of(request).db, request, action)
                # A read of SQLite waits for nothing, and is quicker than the hop to a thread.
                request.state.token = check() if db.is_sqlite else await run_in_threadpool(check)
            return await handle(_JsonRequest(request, await read_body(request, limit)) if self.body_field else request)

        return check_and_handle
