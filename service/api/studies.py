"""Routes of the studies themselves."""

from typing import Annotated

from fastapi import Query, Request, Response

from service.api import routing
from service.api.routing import context_of
from service.schemas.common import PageQuery
from service.schemas.definition import Changes, Definition
from service.schemas.studies import StudyPage, StudyView
from service.studies import lifecycle

router = routing.router("/v1/studies", "Studies")


@router.post(
    "",
    status_code=201,
    responses={200: {"model": StudyView, "description": "It exists already, with this definition"}},
)
def create_study(request: Request, response: Response, definition: Definition) -> StudyView:
    """Create a study. Repeating the request is harmless, so every task of a cluster job can send it."""
    study, is_new = lifecycle.create(context_of(request), definition)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = f"/v1/studies/{study.name}"
    return study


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
