"""The job rows. They are the truth about what must be computed; a wake-up only says which row to look at.

A job is due while `done` < `wanted`. A worker claims it with a token and a lease, and its result counts only
if the row still holds that token. Attempts count at the claim, because a killed process records nothing.
"""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, exists, func, select

from service.store.database import Now
from service.store.studies import Study
from service.store.tables import jobs, studies

PROPOSE = "propose"
FIT = "fit"
"""The result that says only what every report does. A prediction waits for it."""
MOST_ATTEMPTS = 3
LEASE_SECONDS = 10.0


class Lane(NamedTuple):
    """A study runs one proposal and one result at a time. So it fits no model twice, and starves no other."""

    study: str
    proposing: bool


class JobRef(NamedTuple):
    id: int
    study: str
    kind: str

    @property
    def lane(self) -> Lane:
        return Lane(self.study, self.kind == PROPOSE)


Wake = Callable[[JobRef], None]
"""Tells the workers to look at a job. It is called after the commit, and may be lost."""


class Job(NamedTuple):
    id: int
    wanted: int
    done: int
    failed: bool
    error: str | None

    @property
    def due(self) -> bool:
        return self.done < self.wanted


class Claim(NamedTuple):
    job_id: int
    token: str
    wanted: int
    query: str


_BY_KEY = (
    (jobs.c.study_id == bindparam("study"))
    & (jobs.c.kind == bindparam("of_kind"))
    & (jobs.c.query == bindparam("of_query"))
)
_BY_ID = jobs.c.id == bindparam("job")
_MINE = _BY_ID & (jobs.c.token == bindparam("mine"))
_IDLE = (jobs.c.done < jobs.c.wanted) & (jobs.c.lease_until <= Now()) & ~jobs.c.failed
_OTHER = jobs.alias("other")
_SAME_LANE = (_OTHER.c.study_id == jobs.c.study_id) & ((_OTHER.c.kind == PROPOSE) == (jobs.c.kind == PROPOSE))
_LANE_FREE = ~exists().where(_SAME_LANE, _OTHER.c.lease_until > Now())
_DUE_AFTER = (
    select(jobs.c.id, jobs.c.kind)
    .where(_IDLE, _SAME_LANE, _OTHER.c.id == bindparam("job"))
    .order_by(jobs.c.done, jobs.c.id)
    .limit(1)
)
_FIND = select(*(jobs.c[name] for name in Job._fields)).where(_BY_KEY)
_RESULT = select(jobs.c.result).where(_BY_ID)
_ERRORS = select(jobs.c.kind, jobs.c.error).where(jobs.c.study_id == bindparam("study"), jobs.c.failed)
_VERSION = bindparam("version", type_=jobs.c.wanted.type)
_WANT = (
    jobs.update()
    .where(_BY_KEY)
    .values(
        wanted=case((jobs.c.wanted > _VERSION, jobs.c.wanted), else_=func.coalesce(_VERSION, jobs.c.wanted + 1)),
        attempts=case((jobs.c.failed, 0), else_=jobs.c.attempts),
        failed=False,
    )
    .returning(jobs.c.id)
)
_CLAIM = (
    jobs.update()
    .where(_BY_ID, _IDLE, _LANE_FREE, jobs.c.attempts < MOST_ATTEMPTS)
    .values(token=bindparam("mine"), lease_until=Now() + LEASE_SECONDS, attempts=jobs.c.attempts + 1)
    .returning(jobs.c.wanted, jobs.c.query)
)
_FINISH = (
    jobs.update()
    .where(_MINE)
    .values(done=bindparam("version"), result=bindparam("content"), token=None, lease_until=0, attempts=0)
    .values(failed=False, error=None)
)


def find(tx: Connection, study: Study, kind: str, query: str = "") -> Job | None:
    row = tx.execute(_FIND, {"study": study.id, "of_kind": kind, "of_query": query}).first()
    return Job(*row) if row else None


def want(tx: Connection, study: Study, kind: str, query: str = "", version: int | None = None) -> JobRef:
    """Raise `wanted` to `version`, or by one. A job that had failed gets new attempts."""
    key = {"study": study.id, "of_kind": kind, "of_query": query}
    job_id = tx.execute(_WANT, {**key, "version": version}).scalar()
    if job_id is None:
        row = jobs.insert().values(study_id=study.id, kind=kind, query=query, wanted=version or 1)
        job_id = tx.execute(row.returning(jobs.c.id)).scalar_one()
    return JobRef(job_id, study.name, kind)


def result(tx: Connection, job_id: int) -> bytes:
    """Empty if there is none."""
    return tx.execute(_RESULT, {"job": job_id}).scalar() or b""


def discard_all(tx: Connection, study: Study) -> None:
    tx.execute(jobs.delete().where(jobs.c.study_id == study.id))


def discard_results(tx: Connection, study: Study, kind: str, keep: int = 0) -> None:
    """All of a kind but the `keep` newest."""
    of_kind = (jobs.c.study_id == study.id) & (jobs.c.kind == kind)
    newest = select(jobs.c.id).where(of_kind).order_by(jobs.c.id.desc()).limit(keep)
    tx.execute(jobs.delete().where(of_kind, jobs.c.id.not_in(newest)))


def claim(tx: Connection, job_id: int) -> Claim | None:
    """None if the job is not due, or another worker holds it."""
    token = secrets.token_hex(8)
    row = tx.execute(_CLAIM, {"job": job_id, "mine": token}).first()
    return Claim(job_id, token, *row) if row else None


def renew(tx: Connection, claim: Claim) -> None:
    tx.execute(jobs.update().where(_MINE).values(lease_until=Now() + LEASE_SECONDS), _owner(claim))


def finish(tx: Connection, claim: Claim, version: int, content: bytes | None) -> bool:
    """False if the claim was lost, and nothing is written."""
    return tx.execute(_FINISH, {**_owner(claim), "version": version, "content": content}).rowcount == 1


def due_after(tx: Connection, job: JobRef) -> list[JobRef]:
    """The most outdated job in the lane of one that has ended, which may be the same again."""
    return [JobRef(row.id, job.study, row.kind) for row in tx.execute(_DUE_AFTER, {"job": job.id})]


def abandon(tx: Connection, claim: Claim, error: str) -> None:
    outcome = {"token": None, "lease_until": 0, "error": error, "failed": jobs.c.attempts >= MOST_ATTEMPTS}
    tx.execute(jobs.update().where(_MINE).values(outcome), _owner(claim))


def errors(tx: Connection, study: Study) -> dict[str, str]:
    return dict(tx.execute(_ERRORS, {"study": study.id}).all())


def revive(tx: Connection, study: Study) -> list[JobRef]:
    failed = jobs.update().where(jobs.c.study_id == study.id, jobs.c.failed)
    rows = tx.execute(failed.values(failed=False, attempts=0).returning(jobs.c.id, jobs.c.kind))
    return [JobRef(row.id, study.name, row.kind) for row in rows]


def sweep(tx: Connection, interval: float) -> list[JobRef]:
    """Mark jobs without attempts as failed, and give the others that nobody works on, once in `interval`."""
    # Rows that another transaction holds are left for the next sweep, so that no two wait for each other.
    idle = select(jobs.c.id, studies.c.name, jobs.c.kind, jobs.c.attempts).join(studies)
    idle = idle.where(_IDLE, _LANE_FREE, jobs.c.sent_at <= Now() - interval).limit(1000)
    rows = tx.execute(idle.with_for_update(of=jobs, skip_locked=True)).all()
    cause = func.coalesce(jobs.c.error, "its process kept dying; it may have lacked memory")
    spent = jobs.c.attempts >= MOST_ATTEMPTS
    swept = jobs.update().where(jobs.c.id.in_([row.id for row in rows]))
    tx.execute(swept.values(sent_at=Now(), failed=spent, error=case((spent, cause), else_=jobs.c.error)))
    return [JobRef(row.id, row.name, row.kind) for row in rows if row.attempts < MOST_ATTEMPTS]


def _owner(claim: Claim) -> dict[str, int | str]:
    return {"job": claim.job_id, "mine": claim.token}
