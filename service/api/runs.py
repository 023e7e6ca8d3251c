"""Routes that solvers use."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.api import routing
from service.api.routing import context_of, waiters_of
from service.schemas.runs import (
    AskReply,
    AskRequest,
    RunIds,
    RunList,
    RunPage,
    RunQuery,
    RunView,
    TellReply,
    TellRequest,
)
from service.schemas.tables import Imported, TableQuery
from service.store.jobs import Lane
from service.studies import runs
from service.studies.ask import ask
from service.studies.table_import import import_table
from service.studies.tell import tell

router = routing.router("/v1/studies/{name}", "Runs")


@router.post("/ask")
async def ask_for_runs(request: Request, name: str, body: AskRequest | None = None) -> AskReply:
    """The next points to run."""
    wanted, waiters, lane = body or AskRequest(), waiters_of(request), Lane(name, proposing=True)

    def attempt(patient: bool) -> AskReply | None:
        return ask(context_of(request), name, wanted, patient, rivals=waiters.waiting(lane) - 1)

    return await waiters.poll(request, lane, wanted.wait, attempt)


@router.post("/tell")
async def tell_results(request: Request, name: str, body: TellRequest) -> TellReply:
    """Store results, all or none. A 200 means that they are on disk."""
    return await run_in_threadpool(tell, context_of(request), name, body)


@router.post("/renew")
def renew_leases(request: Request, name: str, body: RunIds) -> RunList:
    """Keep pending runs for another `lease_seconds`."""
    return runs.renew(context_of(request), name, body.ids)


@router.post("/release")
def release_runs(request: Request, name: str, body: RunIds) -> RunList:
    """Hand runs back unspent. Their points go to the next solvers that ask."""
    return runs.release(context_of(request), name, body.ids)


@router.get("/runs", response_model=RunPage, responses={200: {"content": {"text/csv": {}}}})
def list_runs(request: Request, name: str, query: Annotated[RunQuery, Query()]) -> RunPage | Response:
    if query.format == "csv":
        return Response(runs.read_table(context_of(request), name, query), media_type="text/csv")
    return runs.read_page(context_of(request), name, query)


@router.post("/runs", openapi_extra=routing.TABLE_BODY)
async def import_runs(request: Request, name: str, query: Annotated[TableQuery, Query()]) -> Imported:
    """Store a table of runs, all or none. Columns are matched by name. Sending it again adds nothing."""
    return await run_in_threadpool(import_table, context_of(request), name, await routing.read_file(request), query)


@router.delete("/runs/{run_id}")
def withdraw_run(request: Request, name: str, run_id: str) -> RunView:
    """Take a wrong run out of every result. It stays in the list, marked."""
    return runs.withdraw(context_of(request), name, run_id)
