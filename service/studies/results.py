"""Fetch a stored result that is recent enough, or order one from the workers."""

from dataclasses import dataclass, field

import orjson
from sqlalchemy import Connection

from core.analysis.quantity import Selector
from service.errors import Conflict, Invalid
from service.schemas.definition import Definition
from service.schemas.results import ResultQuery
from service.store import jobs, runs, studies
from service.store.dataset import Dataset
from service.store.jobs import Job
from service.store.studies import Study
from service.studies.context import Context
from service.studies.lifecycle import state_of

_LIVE_GROWTH = 1.25
_STORED_QUERIES = 200
"""Of one kind, for one study. Older results are computed again if they are asked for."""


@dataclass(frozen=True)
class Order:
    """Which result is wanted."""

    study: str
    kind: str
    query: ResultQuery = field(default_factory=ResultQuery)


@dataclass(frozen=True)
class Pending:
    version: int


def fetch(context: Context, order: Order) -> bytes | Pending:
    """The result's JSON, or the version to wait for."""
    with context.db.read() as tx:
        study = studies.get(tx, order.study)
        query = _resolved(order.query, study.definition)
        key = query.model_dump_json(exclude=set(ResultQuery.model_fields))
        version = study.version if query.version is None else min(max(query.version, 1), study.version)
        job = jobs.find(tx, study, order.kind, key)
        usable = job is not None and job.done >= max(version if query.fresh else 0, 1)
        answer = jobs.result(tx, job.id) if job and usable else Pending(version)
        if job and job.wanted >= version:
            if job.failed and not usable:
                raise _job_failed(order, job)
            return answer
        if not usable:
            _require_runs(tx, study, query)
        elif job and (job.due or not _is_outdated(tx, study, answer)):
            return answer
    with context.db.write() as tx:
        study = studies.lock(tx, order.study)
        woken = jobs.want(tx, study, order.kind, key, version)
        jobs.discard_results(tx, study, order.kind, keep=_STORED_QUERIES)
    context.wake(woken)
    return answer


def _is_outdated(tx: Connection, study: Study, result: bytes | Pending) -> bool:
    """Whether a live view is worth a new fit. One for each tell would take the workers from the solvers."""
    assert isinstance(result, bytes)
    counts, used = runs.counts(tx, study), orjson.loads(result)["runs"]
    finished = not counts.pending and state_of(study, counts) in ("done", "converged", "failing")
    return finished or not used <= counts.completed < max(_LIVE_GROWTH * used, used + 3)


def _resolved(query: ResultQuery, definition: Definition) -> ResultQuery:
    """With its output named, and checked against the study."""
    if not isinstance(query, Selector):
        return query
    if fault := definition.selection_fault(query):
        raise Invalid.listing("invalid_request", [fault])
    return query.model_copy(update={"output": definition.selected(query)})


def _require_runs(tx: Connection, study: Study, query: ResultQuery) -> None:
    data = Dataset.load(tx, study)
    wanted = [query.output] if isinstance(query, Selector) and query.output else data.outputs
    if (most := max(map(data.runs_with, wanted))) < data.definition.fewest_runs:
        raise Conflict(
            "too_few_runs",
            f"a model needs at least {data.definition.fewest_runs} completed runs that it can use, and study "
            f"{study.name!r} has {most}; tell {data.definition.fewest_runs - most} more",
        )


def _job_failed(order: Order, job: Job) -> Conflict:
    detail = f"computing the {order.kind} failed {jobs.MOST_ATTEMPTS} times: {job.error}. The runs are safe"
    return Conflict("job_failed", f"{detail}; POST /v1/studies/{order.study}/retry tries again")
