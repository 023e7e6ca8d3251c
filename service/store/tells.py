"""The replies to tells that carried a `request_id`."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from service.store.studies import Study
from service.store.tables import tells


class Receipt(NamedTuple):
    digest: str  # of the request
    reply: str


def find(tx: Connection, study: Study, request_id: str) -> Receipt | None:
    mine = (tells.c.study_id == study.id) & (tells.c.request_id == request_id)
    row = tx.execute(select(tells.c.digest, tells.c.reply).where(mine)).first()
    return Receipt(*row) if row else None


def all_of(tx: Connection, study: Study) -> dict[str, Receipt]:
    rows = tx.execute(select(tells).where(tells.c.study_id == study.id).order_by(tells.c.request_id))
    return {row.request_id: Receipt(row.digest, row.reply) for row in rows}


def insert(tx: Connection, study: Study, receipts: dict[str, Receipt]) -> None:
    if rows := [{"study_id": study.id, "request_id": key, **receipt._asdict()} for key, receipt in receipts.items()]:
        tx.execute(tells.insert(), rows)
