"""What can be wrong with a request, in the service's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_SPELT_OUT = 3


@dataclass(frozen=True)
class Fault:
    field: str
    detail: str


class ServiceError(Exception):
    def __init__(self, code: str, detail: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.code, self.detail, self.faults = code, detail, faults

    @classmethod
    def listing(cls, code: str, faults: Sequence[Fault]) -> Self:
        detail = "; ".join(f"{fault.field}: {fault.detail}" for fault in faults[:_SPELT_OUT])
        if len(faults) > _SPELT_OUT:
            detail += f"; and {len(faults) - _SPELT_OUT} more, listed under 'errors'"
        return cls(code, detail, faults)


class Malformed(ServiceError):
    """The request cannot be read at all."""


class Unauthorized(ServiceError):
    """It lacks a valid token."""


class Forbidden(ServiceError):
    """Its sender may not do this."""


class NotFound(ServiceError):
    """It names something that does not exist."""


class Conflict(ServiceError):
    """It is sound, but the study's state does not allow it."""


class TooLarge(ServiceError):
    """It is past a limit of size."""


class Invalid(ServiceError):
    """A value in it is wrong."""


class Overloaded(ServiceError):
    """Too many like it are in progress."""


class Unavailable(ServiceError):
    """The same request may succeed shortly."""
