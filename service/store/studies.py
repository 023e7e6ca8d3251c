"""The study rows."""

import re
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select
from sqlalchemy.dialects import postgresql, sqlite

from core.arrays import Array, Plain
from core.spec import brief
from service.errors import NotFound
from service.limits import STUDY_NAME
from service.schemas.definition import Definition
from service.store.database import Now
from service.store.packing import unpack
from service.store.tables import studies

FAILURES_IN_A_ROW = 20


@dataclass(frozen=True, eq=False)
class Study:
    id: int
    name: str
    definition: Definition
    created_at: float
    version: int
    last_number: int
    last_arrival: int
    design_position: int
    failure_streak: int
    demand: int
    queue: Array | None
    checked_runs: int
    converged: bool
    now: float
    """The database's clock when the row was read."""

    @property
    def failing(self) -> bool:
        return self.failure_streak >= FAILURES_IN_A_ROW


# Statements on the path of ask and tell are built once: building one costs more than running it.
_ALL = select(*(studies.c[field.name] for field in fields(Study) if field.name != "now"), Now().label("now"))
_BY_NAME = _ALL.where(studies.c.name == bindparam("name"))
_LOCKED = _BY_NAME.with_for_update(key_share=True)
_UPDATE = studies.update().where(studies.c.id == bindparam("study_id"))
_TUNINGS = select(studies.c.tunings).where(studies.c.id == bindparam("study_id"))

_parse_definition = lru_cache(maxsize=2048)(Definition.model_validate_json)


def _study(row: Row[*tuple[Any, ...]]) -> Study:
    definition = _parse_definition(row.definition)
    queue = None if row.queue is None else unpack(row.queue, len(definition.inputs))
    return Study(**{**row._asdict(), "definition": definition, "queue": queue})


def find(tx: Connection, name: str, lock: bool = False) -> Study | None:
    if not re.fullmatch(STUDY_NAME, name):
        return None
    row = tx.execute(_LOCKED if lock else _BY_NAME, {"name": name}).first()
    return _study(row) if row else None


def get(tx: Connection, name: str, lock: bool = False) -> Study:
    if study := find(tx, name, lock):
        return study
    raise NotFound("study_not_found", f"there is no study {brief(name)}; GET /v1/studies lists them")


def lock(tx: Connection, name: str) -> Study:
    """The first step of every use case that writes."""
    return get(tx, name, lock=True)


def page(tx: Connection, limit: int | None, offset: int) -> tuple[list[Study], int]:
    """Newest first, and how many there are in all."""
    rows = tx.execute(_ALL.order_by(studies.c.id.desc()).limit(limit).offset(offset))
    return [_study(row) for row in rows], tx.execute(select(func.count()).select_from(studies)).scalar_one()


def insert(tx: Connection, definition: Definition, original: Definition, **columns: Any) -> bool:
    """False if the name is taken, even by a transaction that runs at the same moment."""
    current_text, original_text = (given.model_dump_json(exclude_none=True) for given in (definition, original))
    row = {"name": definition.name, "definition": current_text, "original_definition": original_text}
    dialect = sqlite if tx.dialect.name == "sqlite" else postgresql
    statement = dialect.insert(studies).values(row | {"created_at": Now()} | columns).on_conflict_do_nothing()
    return tx.execute(statement.returning(studies.c.id)).first() is not None


def original_definition(tx: Connection, study: Study) -> Definition:
    text = tx.execute(select(studies.c.original_definition).where(studies.c.id == study.id)).scalar_one()
    return _parse_definition(text)


def tunings(tx: Connection, study: Study) -> Plain:
    return tx.execute(_TUNINGS, {"study_id": study.id}).scalar_one() or {}


def update(tx: Connection, study: Study, **columns: Any) -> None:
    tx.execute(_UPDATE, {"study_id": study.id, **columns})


def delete(tx: Connection, study: Study) -> None:
    tx.execute(studies.delete().where(studies.c.id == study.id))
