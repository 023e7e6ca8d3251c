"""Who may call which route."""

import secrets
from base64 import b64decode
from contextlib import suppress
from typing import Literal, NamedTuple

from fastapi import Request
from sqlalchemy import Connection

from service.api.guards import check_host
from service.errors import Forbidden, Unauthorized
from service.store import tokens
from service.store.database import Database
from service.store.tokens import Token

Action = Literal["public", "read", "solve", "create", "evaluate", "administer"]

_ACTIONS: dict[str, Action] = {
    "health": "public",
    "ready": "public",
    **dict.fromkeys(["predict_outputs", "predict_packed", "preview_law"], "read"),
    "create_study": "create",
    **dict.fromkeys(["ask_for_runs", "tell_results", "renew_leases", "release_runs"], "solve"),
}


class Access(NamedTuple):
    exposed: bool
    """It listens beyond loopback, and so always requires tokens."""
    one_time_token: str | None
    """Of the command that started this server for its own use. It is never stored."""

    def needs_token(self, tx: Connection) -> bool:
        return tokens.any_created(tx) or self.exposed or self.one_time_token is not None


def action_of(route_name: str, method: str) -> Action:
    """A route that changes something is for admins, unless it is listed here."""
    if route_name.startswith("umbridge_"):
        return "evaluate"
    return _ACTIONS.get(route_name, "read" if method == "GET" else "administer")


def authorise(db: Database, request: Request, action: Action) -> Token | None:
    """The caller's token, or None for a caller who may do anything. Raises unless the call is allowed."""
    secret, policy = _secret(request), request.app.state.access
    if policy.one_time_token and secrets.compare_digest(secret.encode(), policy.one_time_token.encode()):
        return None
    with db.read() as tx:
        token = tokens.find(tx, secret) if secret else None
        if token is None and not policy.needs_token(tx):
            check_host(request)
            return None
    if token is None:
        cause = "this token is unknown or revoked" if secret else "this server needs a token"
        raise Unauthorized("unauthorized", f"{cause}; send `Authorization: Bearer TOKEN` from `emulant token create`")
    # These name their study in the body, so their routes check it.
    in_body = action in ("create", "evaluate")
    own_study = in_body or (action != "administer" and request.path_params.get("name") == token.study)
    if {"admin": True, "read": action in ("read", "evaluate"), "solver": own_study}[token.role]:
        return token
    raise not_allowed(token)


def _secret(request: Request) -> str:
    """UM-Bridge clients set no header, but send the password in a URL as Basic credentials."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).decode().partition(":")[2]
    return credentials.strip() if scheme.lower() == "bearer" else ""


def not_allowed(token: Token) -> Forbidden:
    rights = (
        "read" if token.role == "read" else f"ask, tell, renew, release, read and repeat the create of {token.study!r}"
    )
    return Forbidden("forbidden", f"this token may only {rights}; use an admin's")
