"""List runs, withdraw one, and renew or release leases."""

from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Connection

from service.errors import NotFound
from service.schemas.definition import Definition
from service.schemas.runs import RunList, RunPage, RunQuery, RunView
from service.store import jobs, runs, studies
from service.store.runs import Run
from service.store.studies import Study
from service.studies.context import Context
from service.studies.names import unknown_run
from service.studies.table_rows import as_csv
from service.studies.values import named_inputs, named_outputs


def read_page(context: Context, name: str, query: RunQuery) -> RunPage:
    with context.db.read() as tx:
        study = studies.get(tx, name)
        found, total = runs.page(tx, study, query.status, query.limit, query.offset)
    return RunPage(
        runs=_views(study.definition, found, query.outputs), total=total, next_offset=query.next_offset(total)
    )


def read_table(context: Context, name: str, query: RunQuery) -> str:
    with context.db.read() as tx:
        study = studies.get(tx, name)
        found, _ = runs.page(tx, study, query.status, None, 0)
    return as_csv(study.definition, found)


def renew(context: Context, name: str, ids: list[str]) -> RunList:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        return _set_leases(tx, study, ids, study.now + study.definition.lease_seconds)


def release(context: Context, name: str, ids: list[str]) -> RunList:
    with context.db.write() as tx:
        return _set_leases(tx, studies.lock(tx, name), ids, 0)


def withdraw(context: Context, name: str, run_id: str) -> RunView:
    with context.db.write() as tx:
        study = studies.lock(tx, name)
        (run,) = _require(tx, study, [run_id], "id")
        woken = None
        if run.status != "withdrawn":
            run.status, run.lease_until = "withdrawn", None
            runs.update(tx, study, [run])
            studies.update(tx, study, version=study.version + 1, checked_runs=0, converged=False)
            woken = jobs.want(tx, study, jobs.PROPOSE) if study.demand else None
    if woken:
        context.wake(woken)
    return _views(study.definition, [run])[0]


def _set_leases(tx: Connection, study: Study, ids: list[str], until: float) -> RunList:
    runs.set_leases(tx, study, ids, until)
    return RunList(runs=_views(study.definition, _require(tx, study, ids, "ids")))


def _require(tx: Connection, study: Study, ids: list[str], field: str) -> list[Run]:
    found = runs.by_id(tx, study, [run_id for run_id in ids if run_id.isalnum()])
    if faults := [unknown_run(field, run_id) for run_id in ids if run_id not in found]:
        raise NotFound.listing("run_not_found", faults)
    return [found[run_id] for run_id in ids]


def _views(definition: Definition, found: list[Run], with_outputs: bool = True) -> list[RunView]:
    unusable = definition.space.unusable_reasons(np.array([run.inputs for run in found])) if found else {}
    views = []
    for row, run in enumerate(found):
        inputs, outputs = named_inputs(run, definition), named_outputs(run, definition) if with_outputs else {}
        expires_at = datetime.fromtimestamp(run.lease_until or 0, UTC) if run.status == "pending" else None
        details = {"failed": run.failure, "unusable": unusable.get(row), "expires_at": expires_at}
        views.append(
            RunView(id=run.id, number=run.number, status=run.status, inputs=inputs, outputs=outputs, **details)
        )
    return views
