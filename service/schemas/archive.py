"""A whole study as one file. Every later release reads every earlier version of it."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from core.spec import Name, Spec, Text
from service import limits
from service.schemas.common import Query
from service.schemas.definition import Definition
from service.schemas.runs import TellReply, ToldValue

Count = Annotated[int, Field(ge=0, le=limits.LARGEST_INTEGER)]
Moment = Annotated[float, Field(ge=0, le=1e11, description="Seconds since 1970, UTC")]


class ArchivedRun(Spec):
    id: Annotated[str, Field(pattern="^[A-Za-z0-9]{1,64}$")]
    number: Count
    status: Literal["pending", "expired", "completed", "failed", "withdrawn"]
    """A run stays `pending` here until its point is handed out again, even after its lease."""
    inputs: dict[str, FiniteFloat]
    outputs: dict[str, ToldValue]
    failed: Text | None = None
    arrival: Count | None = None
    """The order in which the results came."""
    lease_until: Moment | None = None
    request_id: Name | None = None


class ArchivedTell(Spec):
    """Keeps a retried tell from being stored twice after a move."""

    request_id: Name
    digest: Name
    reply: TellReply


class Archive(Spec):
    format: Literal["emulant-study"]
    version: Literal[1]
    definition: Definition
    original_definition: Definition
    created_at: Moment
    design_position: Annotated[int, Field(ge=0, le=2**29)]
    failure_streak: Annotated[int, Field(ge=0, le=2**30)]
    runs: Annotated[list[ArchivedRun], Field(max_length=limits.RUNS, fail_fast=True)]
    tells: Annotated[list[ArchivedTell], Field(fail_fast=True)]


class ImportQuery(Query):
    name: Annotated[str, Field(pattern=limits.STUDY_NAME)] | None = None
    """By default, the name in the file."""
