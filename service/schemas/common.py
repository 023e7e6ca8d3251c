"""Parts of several requests and replies."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from core.spec import Spec
from service import limits

Wait = Annotated[float, Field(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for the model, at most.")]


class Reply(BaseModel):
    """NaN and infinity are written as null."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Query(Spec):
    """The parameters of a URL, which arrive as text."""

    model_config = ConfigDict(strict=False)


class PageQuery(Query):
    limit: Annotated[int, Field(ge=1, le=limits.PAGE)] = 1000
    offset: Annotated[int, Field(ge=0, le=limits.LARGEST_INTEGER)] = 0

    def next_offset(self, total: int) -> int | None:
        return self.offset + self.limit if self.offset + self.limit < total else None


class Page(Reply):
    total: int
    next_offset: int | None
    """The `offset` of the next page, if there is one."""


class FieldError(Reply):
    field: str
    detail: str


class Problem(Reply):
    """An error, as RFC 9457 describes."""

    title: str
    status: int
    code: str
    """Stable, for programs."""
    detail: str
    errors: list[FieldError]


class Health(Reply):
    status: str
    version: str


class Readiness(Reply):
    database: str
    broker: Literal["ok", "down", "embedded"]
    workers: int
    token_required: bool
