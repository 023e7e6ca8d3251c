"""Turns every error into an RFC 9457 problem."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from core.spec import brief, unknown_name
from service import errors
from service.errors import Fault, ServiceError
from service.schemas.common import FieldError, Problem
from service.store.database import OUTAGES

MEDIA_TYPE = "application/problem+json"

STATUS: dict[type[ServiceError], int] = {
    errors.Malformed: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_MOST_FAULTS = 1000

log = logging.getLogger(__name__)


def problem_response(error: ServiceError, status: int | None = None) -> Response:
    status = status or STATUS[type(error)]
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=error.code,
        detail=error.detail,
        errors=[FieldError(field=fault.field, detail=fault.detail) for fault in error.faults[:_MOST_FAULTS]],
    )
    return Response(problem.model_dump_json(), status, _HEADERS.get(status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(ServiceError)
    async def refused(_: Request, error: ServiceError) -> Response:
        return problem_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [_fault(entry, error.body) for entry in error.errors()[:_MOST_FAULTS]]
        return problem_response(errors.Invalid.listing("invalid_request", faults))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        code = "route_not_found" if error.status_code == 404 else HTTPStatus(error.status_code).name.lower()
        detail = f"{request.method} {brief(request.scope['path'])}: {error.detail}; /docs lists the routes"
        response = problem_response(ServiceError(code, detail), error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, error: ClientDisconnect) -> Response:
        return problem_response(errors.Malformed("disconnected", "the client closed the connection"))

    async def database_failed(_: Request, error: Exception) -> Response:
        log.error("the database failed", extra={"cause": str(getattr(error, "orig", error))})
        detail = "the database is unreachable or full; send the request again"
        return problem_response(errors.Unavailable("database_unavailable", detail))

    for outage in OUTAGES:
        app.add_exception_handler(outage, database_failed)

    @app.exception_handler(Exception)
    async def bug(_: Request, error: Exception) -> Response:
        return problem_response(ServiceError("internal_error", "a fault in emulant; the server's log has it"), 500)


def _fault(entry: Mapping[str, Any], body: Any) -> Fault:
    """One of pydantic's errors, in plain words."""
    source, *path = entry["loc"]
    field = (_field(path, body) if source == "body" else ".".join(map(str, path))) or source
    context, value = entry.get("ctx", {}), entry.get("input")
    match entry["type"]:
        case "value_error":
            return Fault(field, str(context["error"]))
        case "missing":
            return Fault(field, "it is required")
        case "union_tag_not_found":
            return Fault(field, f"{context['discriminator']} is required")
        case "union_tag_invalid":
            known = context["expected_tags"].replace("'", "").split(", ")
            return Fault(field, unknown_name(context["discriminator"].strip("'"), context["tag"], known))
        case "too_long":
            return Fault(field, f"it holds more than the limit of {context['max_length']}; send fewer")
        case "string_pattern_mismatch":
            return Fault(field, f"{brief(value)} is not URL-safe; use a letter or digit, then up to 99 more or ._~-")
        case "model_type" | "model_attributes_type" | "dict_type":
            return Fault(field, f"should be a JSON object, got {brief(value)}")
    return Fault(field, f"{entry['msg'].removeprefix('Input ')}, got {brief(value)}")


def _field(path: Sequence[str | int], body: Any) -> str:
    """Such as `inputs[1] ('depth').lower`. pydantic's path also holds the tags of unions, which are skipped."""
    field, node = "", body
    for step in path:
        if isinstance(step, int) and isinstance(node, list):
            node = node[step]
            named = isinstance(node, dict) and isinstance(node.get("name"), str)
            field += f"[{step}] ({brief(node['name'])})" if named else f"[{step}]"
        elif isinstance(node, dict) and (step in node or step not in node.values()):
            field, node = f"{field}.{str(step)[:200]}", node.get(step, {})
    return field.removeprefix(".")
