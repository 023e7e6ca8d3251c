"""Routes of the studies themselves."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from service.api import routing
from service.api.access import not_allowed
from service.api.routing import context_of
from service.schemas.archive import Archive, ImportQuery
from service.schemas.common import PageQuery
from service.schemas.definition import Changes, Definition
from service.schemas.studies import StudyPage, StudyView
from service.schemas.tables import Draft, DraftQuery
from service.studies import archive, lifecycle
from service.studies.draft import draft

router = routing.router("/v1/studies", "Studies")

_EXISTS: dict[int | str, dict[str, Any]] = {200: {"model": StudyView, "description": "It exists already, as given"}}


@router.post("", status_code=201, responses=_EXISTS)
def create_study(request: Request, response: Response, definition: Definition) -> StudyView:
    """Create a study. Repeating the request is harmless, so every task of a cluster job can send it."""
    token = request.state.token
    may_create = token is None or token.role == "admin"
    if not may_create and definition.name != token.study:
        raise not_allowed(token)
    return _created(response, *lifecycle.create(context_of(request), definition, may_create))


@router.post("/import", status_code=201, responses=_EXISTS)
def import_study(
    request: Request, response: Response, file: Archive, query: Annotated[ImportQuery, Query()]
) -> StudyView:
    """Create a study from an export, with all its runs under their ids."""
    return _created(response, *archive.restore(context_of(request), file, query.name))


@router.post("/draft", openapi_extra=routing.TABLE_BODY)
async def draft_study(request: Request, query: Annotated[DraftQuery, Query()]) -> Draft:
    """The inputs and outputs that a table of runs suggests. Nothing is stored."""
    return await run_in_threadpool(draft, await routing.read_file(request), query)


@router.get("/{name}/export", response_model=Archive)
def export_study(request: Request, name: str) -> Response:
    """The whole study as one versioned file."""
    content = archive.export(context_of(request), name)
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}.json"'}, "application/json")


@router.get("")
def list_studies(request: Request, query: Annotated[PageQuery, Query()]) -> StudyPage:
    """Newest first."""
    return lifecycle.read_page(context_of(request), query)


@router.get("/{name}")
def read_study(request: Request, name: str) -> StudyView:
    return lifecycle.read(context_of(request), name)


@router.patch("/{name}")
def change_study(request: Request, name: str, changes: Changes) -> StudyView:
    """Change the surrogate, sampling, budget or input laws, or add outputs. The runs stay."""
    return lifecycle.change(context_of(request), name, changes)


@router.delete("/{name}", status_code=204)
def delete_study(request: Request, name: str) -> None:
    """Remove the study with all its runs. This cannot be undone."""
    lifecycle.delete(context_of(request), name)


@router.post("/{name}/retry")
def retry(request: Request, name: str) -> StudyView:
    """Resume after too many failed runs in a row, or after a computation gave up."""
    return lifecycle.retry(context_of(request), name)


def _created(response: Response, study: StudyView, is_new: bool) -> StudyView:
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = f"/v1/studies/{study.name}"
    return study
