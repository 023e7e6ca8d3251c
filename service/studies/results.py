"""Fetch a stored result that is recent enough, or order one from the workers."""

from dataclasses import dataclass

from sqlalchemy import Connection

from service.errors import Conflict
from service.store import jobs, studies
from service.store.dataset import Dataset
from service.store.jobs import Job
from service.store.studies import Study
from service.studies.context import Context


@dataclass(frozen=True)
class Order:
    """Which result is wanted."""

    study: str
    kind: str
    query: str = ""
    version: int | None = None
    """The oldest version of the study that will do; the current one by default."""
    fresh: bool = True


@dataclass(frozen=True)
class Pending:
    version: int


def fetch(context: Context, order: Order) -> bytes | Pending:
    """The result's JSON, or the version to wait for."""
    with context.db.read() as tx:
        study = studies.get(tx, order.study)
        version = study.version if order.version is None else min(order.version, study.version)
        job = jobs.find(tx, study, order.kind, order.query)
        usable = job is not None and job.done >= max(version if order.fresh else 0, 1)
        answer = jobs.result(tx, job) if job and usable else Pending(version)
        if job and job.wanted >= version:
            if job.failed and not usable:
                raise _job_failed(order, job)
            return answer
        if not usable:
            _require_runs(tx, study)
        elif job and job.due:  # a live view never queues more than one refresh
            return answer
    _place(context, order)
    return answer


def _place(context: Context, order: Order) -> None:
    with context.db.write() as tx:
        study = studies.lock(tx, order.study)
        woken = jobs.want(tx, study, order.kind, order.query, study.version)
    context.wake(woken)


def _require_runs(tx: Connection, study: Study) -> None:
    data = Dataset.load(tx, study)
    if not data.fittable():
        most = max(map(data.runs_with, data.outputs))
        raise Conflict(
            "too_few_runs",
            f"a model needs at least {data.fewest_runs} completed runs that it can use, and study "
            f"{study.name!r} has {most}; tell {data.fewest_runs - most} more",
        )


def _job_failed(order: Order, job: Job) -> Conflict:
    detail = f"computing the {order.kind} failed {jobs.MOST_ATTEMPTS} times: {job.error}. The runs are safe"
    return Conflict("job_failed", f"{detail}; POST /v1/studies/{order.study}/retry tries again")
