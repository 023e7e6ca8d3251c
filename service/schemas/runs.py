"""Asking for runs, telling their results and listing them."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, FiniteFloat, Tag, model_validator

from core.spec import Name, Spec, Text
from service import limits
from service.schemas.common import Page, PageQuery, Reply, Wait

Status = Literal["pending", "expired", "completed", "failed", "withdrawn"]

_LONGEST_FAILURE = 2000


def failure_message(given: Any) -> Any:
    """A solver's log is cut rather than refused. Its end usually holds the cause."""
    if isinstance(given, bool):
        return "failed" if given else None
    return (given[-_LONGEST_FAILURE:] or "failed") if isinstance(given, str) else given


ToldValue = Annotated[
    Annotated[float | None, Tag("number")] | Annotated[list[float | None], Field(fail_fast=True), Tag("list")],
    Discriminator(lambda given: "list" if isinstance(given, list) else "number"),
]


class AskRequest(Spec):
    count: Annotated[int, Field(ge=1, le=limits.ASK_COUNT)] = 1
    wait: Wait = limits.DEFAULT_WAIT_SECONDS
    request_id: Name | None = None
    """The same one gives the same runs while they are pending."""


class AskedRun(Reply):
    id: str
    number: int
    inputs: dict[str, float]


class AskReply(Reply):
    runs: list[AskedRun]
    done: bool = False
    reason: Literal["budget", "converged", "pending", "failing"] | None = None
    """Why there are no runs."""


class Result(Spec):
    id: Name | None = None
    """From ask. Leave it out for a run of your own choosing."""
    inputs: dict[str, FiniteFloat] | None = None
    """Beside an `id`: the point that the solver really used."""
    outputs: dict[str, ToldValue] | None = None
    """A list for a field. An absent, null, NaN or infinite value is missing."""
    failed: Annotated[Text | None, BeforeValidator(failure_message, Text | bool | None)] = None
    """Why the solver gave no result."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.id is None and self.inputs is None:
            raise ValueError("give the run's id, or its inputs if it did not come from ask")
        if (self.outputs is None) == (self.failed is None):
            raise ValueError("give either outputs or failed")
        return self


class TellRequest(Spec):
    runs: Annotated[list[Result], Field(min_length=1, max_length=limits.TELL_RUNS)]
    request_id: Name | None = None
    """Makes it safe to send runs without an id again."""


class ToldRun(Reply):
    id: str
    number: int
    status: Status
    changed: bool
    """False for a repeat."""
    missing: list[str]
    """Outputs with no usable value."""
    unusable: str | None
    """Why no model can use this point."""


class TellReply(Reply):
    runs: list[ToldRun]


class RunIds(Spec):
    ids: Annotated[list[Name], Field(min_length=1, max_length=limits.PAGE)]


class RunView(AskedRun):
    status: Status
    outputs: dict[str, float | list[float | None] | None]
    """As told, even outside the output's bounds."""
    failed: str | None
    unusable: str | None
    """Why no model can use this point."""
    expires_at: datetime | None


class RunList(Reply):
    runs: list[RunView]


class RunPage(Page, RunList):
    pass


class RunQuery(PageQuery):
    status: Status | None = None
    outputs: bool = True
    """False leaves them out, for a lighter page."""
    format: Literal["json", "csv"] = "json"
    """`csv` gives all the runs, not a page."""
