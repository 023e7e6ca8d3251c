"""Who may call which route."""

from typing import Literal

from fastapi import Request

from service.api.guards import check_host
from service.errors import Forbidden, Unauthorized
from service.store import tokens
from service.store.database import Database
from service.store.tokens import Token

Action = Literal["public", "read", "solve", "create", "administer"]

_ACTIONS: dict[str, Action] = {
    "health": "public",
    "ready": "public",
    "predict_outputs": "read",
    "create_study": "create",
    **dict.fromkeys(["ask_for_runs", "tell_results", "renew_leases", "release_runs"], "solve"),
}


def action_of(route_name: str, method: str) -> Action:
    """A route that changes something is for admins, unless it is listed here."""
    return _ACTIONS.get(route_name, "read" if method == "GET" else "administer")


def authorise(db: Database, request: Request, action: Action) -> Token | None:
    """The caller's token, or None on a loopback server that has none. Raises unless the call is allowed."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    with db.read() as tx:
        token = tokens.find(tx, secret.strip()) if scheme.lower() == "bearer" else None
        if token is None and not (request.app.state.exposed or tokens.any_created(tx)):
            check_host(request)
            return None
    if token is None:
        cause = "this token is unknown or revoked" if secret else "this server needs a token"
        raise Unauthorized("unauthorized", f"{cause}; send `Authorization: Bearer TOKEN` from `emulant token create`")
    # A solver's create names its study in the body, so that route checks it.
    own_study = action == "create" or (action != "administer" and request.path_params.get("name") == token.study)
    if {"admin": True, "read": action == "read", "solver": own_study}[token.role]:
        return token
    raise not_allowed(token)


def not_allowed(token: Token) -> Forbidden:
    rights = (
        "read" if token.role == "read" else f"ask, tell, renew, release, read and repeat the create of {token.study!r}"
    )
    return Forbidden("forbidden", f"this token may only {rights}; use an admin's")
