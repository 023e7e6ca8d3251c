"""What a computation hands back to the job function."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from service.store.studies import Study


@dataclass(frozen=True)
class Outcome:
    version: int
    """The job's `done`."""
    result: bytes | None
    store: Callable[[Connection, Study], None]
    """Further writes, given the study as it is by now. They happen only if the claim still holds."""
