"""Counts over the whole database, for monitoring."""

from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from service.store.database import Now
from service.store.tables import jobs, runs, studies


class Census(NamedTuple):
    studies: int
    runs: dict[str, int]  # by status
    jobs: dict[str, int]  # the unfinished ones, by state


def take(tx: Connection) -> Census:
    lapsed = (runs.c.status == "pending") & (runs.c.lease_until <= Now())
    statuses = select(case((lapsed, "expired"), else_=runs.c.status).label("state")).subquery()
    state = case((jobs.c.failed, "failed"), (jobs.c.lease_until > Now(), "running"), else_="waiting")
    states = select(state.label("state")).where(jobs.c.done < jobs.c.wanted).subquery()
    by_status, by_state = (
        dict(tx.execute(select(rows.c.state, func.count()).group_by(rows.c.state)).all()) for rows in (statuses, states)
    )
    count = tx.execute(select(func.count()).select_from(studies)).scalar_one()
    return Census(count, by_status, {"waiting": 0, "running": 0, "failed": 0} | by_state)
