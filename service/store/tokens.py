"""Bearer tokens. Only their hashes are stored: a token is 256 random bits, so a plain SHA-256 is enough."""

import hashlib
import secrets
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, exists, select

from service.store.database import Now
from service.store.tables import tokens

Role = Literal["admin", "read", "solver"]

PREFIX = "emu_"


class Token(NamedTuple):
    id: str
    role: Role
    study: str | None  # the one that a solver may use
    label: str
    created_at: float
    revoked: bool


_TOKENS = select(*(tokens.c[name] for name in Token._fields))
_LIVE = _TOKENS.where(tokens.c.hash == bindparam("hash"), ~tokens.c.revoked)
_ANY = select(exists().select_from(tokens))


def create(tx: Connection, role: Role, study: str | None, label: str) -> tuple[str, str]:
    """The token's id, and its secret, which cannot be had again."""
    token_id, secret = secrets.token_hex(4), PREFIX + secrets.token_hex(32)
    row = {"id": token_id, "hash": _hash(secret), "role": role, "study": study, "label": label}
    tx.execute(tokens.insert().values(**row, created_at=Now()))
    return token_id, secret


def find(tx: Connection, secret: str) -> Token | None:
    row = tx.execute(_LIVE, {"hash": _hash(secret)}).first()
    return Token(*row) if row else None


def any_created(tx: Connection) -> bool:
    """Revoked ones count, so that revoking the last does not open the server."""
    return tx.execute(_ANY).scalar_one()


def listed(tx: Connection) -> list[Token]:
    return [Token(*row) for row in tx.execute(_TOKENS.order_by(tokens.c.created_at))]


def revoke(tx: Connection, token_id: str) -> bool:
    """False if there is no such token."""
    return tx.execute(tokens.update().where(tokens.c.id == token_id).values(revoked=True)).rowcount == 1


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
