"""Fetch a stored result that is recent enough, or order one from the workers."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from core.spec import unknown_name
from service.errors import Conflict, Fault, Invalid
from service.schemas.definition import Definition
from service.schemas.results import QuantityQuery, ResultQuery
from service.store import jobs, studies
from service.store.dataset import Dataset
from service.store.jobs import Job
from service.store.studies import Study
from service.studies.context import Context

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
        version = study.version if query.version is None else min(query.version, study.version)
        job = jobs.find(tx, study, order.kind, key)
        usable = job is not None and job.done >= max(version if query.fresh else 0, 1)
        answer = jobs.result(tx, job.id) if job and usable else Pending(version)
        if job and job.wanted >= version:
            if job.failed and not usable:
                raise _job_failed(order, job)
            return answer
        if not usable:
            _require_runs(tx, study, query)
        elif job and job.due:  # a live view never queues more than one refresh
            return answer
    with context.db.write() as tx:
        study = studies.lock(tx, order.study)
        woken = jobs.want(tx, study, order.kind, key, study.version)
        jobs.discard_results(tx, study, order.kind, keep=_STORED_QUERIES)
    context.wake(woken)
    return answer


def _resolved(query: ResultQuery, definition: Definition) -> ResultQuery:
    """With its output named, and checked against the study."""
    if not isinstance(query, QuantityQuery):
        return query
    names = definition.output_names
    name = query.output or names[0]
    if query.output is None and len(names) > 1:
        fault = Fault("output", f"the study has {len(names)} outputs; name one, such as ?output={name}")
    elif name not in names:
        fault = Fault("output", unknown_name("output", name, names))
    elif (size := definition.output(name).size) is None and (query.index is not None or query.reduce):
        fault = Fault("reduce" if query.reduce else "index", f"{name!r} is not a field; leave it out")
    elif size and (query.index is None) == (query.reduce is None):
        fault = Fault("index", f"{name!r} is a field; give either index, or reduce=max or min")
    elif size and (query.index or 0) >= size:
        fault = Fault("index", f"{name!r} has positions 0 to {size - 1}, got {query.index}")
    else:
        return query.model_copy(update={"output": name})
    raise Invalid.listing("invalid_request", [fault])


def _require_runs(tx: Connection, study: Study, query: ResultQuery) -> None:
    data = Dataset.load(tx, study)
    wanted = [query.output] if isinstance(query, QuantityQuery) and query.output else data.outputs
    if (most := max(map(data.runs_with, wanted))) < data.fewest_runs:
        raise Conflict(
            "too_few_runs",
            f"a model needs at least {data.fewest_runs} completed runs that it can use, and study "
            f"{study.name!r} has {most}; tell {data.fewest_runs - most} more",
        )


def _job_failed(order: Order, job: Job) -> Conflict:
    detail = f"computing the {order.kind} failed {jobs.MOST_ATTEMPTS} times: {job.error}. The runs are safe"
    return Conflict("job_failed", f"{detail}; POST /v1/studies/{order.study}/retry tries again")
