"""The run rows."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, Select, bindparam, case, func, literal, select, union_all

from core.arrays import Array
from service.schemas.runs import Status
from service.schemas.studies import Counts
from service.store.packing import pack, unpack, unpack_padded
from service.store.studies import Study
from service.store.tables import runs

_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_ID_SYMBOLS = _ID_LETTERS + "023456789"
_IDS_IN_A_QUERY = 10_000


@dataclass(eq=False, slots=True)
class Run:
    id: str
    number: int
    status: Status
    inputs: Array
    outputs: Array  # NaN where none was told
    failure: str | None = None
    arrival: int | None = None
    lease_until: float | None = None
    request_id: str | None = None

    @classmethod
    def new(cls, study: Study, number: int, inputs: Array) -> Self:
        # The first symbol is a letter, so that no spreadsheet or script takes an id for a number.
        bits = secrets.randbits(55)
        symbols = [_ID_SYMBOLS[(bits >> shift) & 31] for shift in range(0, 55, 5)]
        no_outputs = np.full(study.definition.width, np.nan)
        return cls(secrets.choice(_ID_LETTERS) + "".join(symbols), number, "pending", inputs, no_outputs)


_OF_STUDY = runs.c.study_id == bindparam("study")
_IS_PENDING = runs.c.status == "pending"
_HAS_LAPSED = _IS_PENDING & (runs.c.lease_until <= bindparam("now"))
_STATUS = case((_HAS_LAPSED, "expired"), else_=runs.c.status).label("current_status")
_DETAILS = (runs.c.failure, runs.c.arrival, runs.c.lease_until, runs.c.request_id)
_RUNS = select(runs.c.id, runs.c.number, _STATUS, runs.c.inputs, runs.c.outputs, *_DETAILS).where(_OF_STUDY)
_AS_STORED = select(runs.c.id, runs.c.number, runs.c.status, runs.c.inputs, runs.c.outputs, *_DETAILS).where(_OF_STUDY)
_BY_ID = _RUNS.where(runs.c.id.in_(bindparam("ids", expanding=True)))
_BY_REQUEST = _RUNS.where(_IS_PENDING, runs.c.lease_until > bindparam("now"), runs.c.request_id == bindparam("key"))
_LAPSED = _RUNS.where(_HAS_LAPSED)
_COUNTS = union_all(
    *(
        select(literal(status), func.count(), func.count().filter(_HAS_LAPSED)).where(
            _OF_STUDY, runs.c.status == status
        )
        for status in ("pending", "failed", "expired", "withdrawn")
    )
)
_HAS_POINT = select(runs.c.number).where(_OF_STUDY, runs.c.point_key == bindparam("key")).limit(1)
_HAS_LIVE_POINT = _HAS_POINT.where(runs.c.status != "failed")
_SINCE = select(runs.c.inputs).where(_OF_STUDY, runs.c.number > bindparam("after"))
_TAKEN = (
    select(runs.c.id, runs.c.inputs, runs.c.outputs, runs.c.status)
    .where(_OF_STUDY, runs.c.status.in_(["completed", "failed", "pending"]))
    .order_by(runs.c.arrival.nulls_last(), runs.c.number)
)
_INSERT = runs.insert()
_UPDATE = runs.update().where(_OF_STUDY, runs.c.number == bindparam("run"))


def _fetch(tx: Connection, study: Study, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Run]:
    inputs, outputs = len(study.definition.inputs), study.definition.width
    rows = tx.execute(statement, {"study": study.id, "now": study.now, **parameters})
    return [
        Run(id_, number, status, unpack(x, inputs)[0], unpack_padded(y, outputs), *details)
        for id_, number, status, x, y, *details in rows
    ]


def by_id(tx: Connection, study: Study, ids: Sequence[str]) -> dict[str, Run]:
    batches = (ids[start : start + _IDS_IN_A_QUERY] for start in range(0, len(ids), _IDS_IN_A_QUERY))
    return {run.id: run for batch in batches for run in _fetch(tx, study, _BY_ID, ids=batch)}


def pending_for(tx: Connection, study: Study, request_id: str) -> list[Run]:
    return sorted(_fetch(tx, study, _BY_REQUEST, key=request_id), key=lambda run: run.number)


def lapsed(tx: Connection, study: Study) -> list[Run]:
    """Expired runs whose points have not been handed out again, oldest first."""
    return sorted(_fetch(tx, study, _LAPSED), key=lambda run: run.number)


def as_stored(tx: Connection, study: Study) -> list[Run]:
    """By number. A run whose lease has ended is still `pending`, until its point is handed out again."""
    return _fetch(tx, study, _AS_STORED.order_by(runs.c.number))


def page(tx: Connection, study: Study, status: Status | None, limit: int | None, offset: int) -> tuple[list[Run], int]:
    """By number, and how many there are in all."""
    chosen = _RUNS.where(_STATUS.in_([status])) if status else _RUNS
    total = tx.execute(select(func.count()).select_from(chosen.subquery()), {"study": study.id, "now": study.now})
    return _fetch(tx, study, chosen.order_by(runs.c.number).limit(limit).offset(offset)), total.scalar_one()


def counts(tx: Connection, study: Study) -> Counts:
    """Runs are numbered without gaps, so the many completed ones need no counting."""
    rows = tx.execute(_COUNTS, {"study": study.id, "now": study.now}).all()
    tally, lapsed_runs = {status: count for status, count, _ in rows}, sum(row[2] for row in rows)
    return Counts(
        completed=study.last_number - sum(tally.values()),
        pending=tally["pending"] - lapsed_runs,
        failed=tally["failed"],
        expired=tally["expired"] + lapsed_runs,
    )


def has_point(tx: Connection, study: Study, point: Array, failed: bool = True) -> bool:
    """Whether a run is at the point. One that has `failed` may be left out, so that it can be tried again."""
    query = _HAS_POINT if failed else _HAS_LIVE_POINT
    return tx.execute(query, {"study": study.id, "key": _point_key(point)}).first() is not None


def points_after(tx: Connection, study: Study, number: int) -> Array:
    rows = tx.execute(_SINCE, {"study": study.id, "after": number}).scalars()
    return unpack(b"".join(rows), len(study.definition.inputs))


def taken(tx: Connection, study: Study) -> tuple[list[str], Array, Array, list[Status]]:
    """Ids, inputs, outputs and statuses of the runs that hold a point. Results come first, as they arrived."""
    rows, width = tx.execute(_TAKEN, {"study": study.id}).all(), study.definition.width
    ids, inputs, outputs, statuses = zip(*rows, strict=True) if rows else ((),) * 4
    nothing = pack(np.full(width, np.nan))
    padded = b"".join(y + nothing[len(y) :] if y else nothing for y in outputs)
    return list(ids), unpack(b"".join(inputs), len(study.definition.inputs)), unpack(padded, width), list(statuses)


def insert(tx: Connection, study: Study, new: Iterable[Run]) -> None:
    rows = [
        {"study_id": study.id, "id": run.id, "number": run.number, "point_key": _point_key(run.inputs)}
        | _changeable(run)
        for run in new
    ]
    if rows:
        tx.execute(_INSERT, rows)


def update(tx: Connection, study: Study, changed: Iterable[Run]) -> None:
    if rows := [{"study": study.id, "run": run.number, **_changeable(run)} for run in changed]:
        tx.execute(_UPDATE, rows)


def set_leases(tx: Connection, study: Study, ids: Sequence[str], until: float) -> None:
    """Of those among `ids` that have no result and were not handed out again."""
    chosen = runs.update().where(_OF_STUDY, _IS_PENDING, runs.c.id.in_(ids))
    tx.execute(chosen.values(lease_until=until), {"study": study.id})


def _changeable(run: Run) -> dict[str, Any]:
    return {
        "status": run.status,
        "inputs": pack(run.inputs),
        "outputs": None if np.isnan(run.outputs).all() else pack(run.outputs),
        "failure": run.failure,
        "arrival": run.arrival,
        "lease_until": run.lease_until,
        "request_id": run.request_id,
    }


def _point_key(point: Array) -> int:
    return int.from_bytes(hashlib.blake2b(pack(point), digest_size=8).digest(), signed=True)
