"""What the client returns."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class _Value:
    @classmethod
    def from_json(cls, reply: Json) -> Self:
        """A newer server may send more fields."""
        return cls(**{known.name: reply[known.name] for known in fields(cls) if known.name in reply})


@dataclass(frozen=True)
class Run(_Value):
    id: str
    number: int
    inputs: dict[str, float]
    status: str = "pending"
    outputs: dict[str, Any] = field(default_factory=dict)
    failed: str | None = None


@dataclass(frozen=True)
class Ask:
    runs: list[Run]
    done: bool
    reason: str | None
    """Why there are no runs: `budget`, `pending` or `failing`."""


@dataclass(frozen=True)
class Counts(_Value):
    completed: int
    pending: int
    failed: int
    expired: int


@dataclass(frozen=True)
class Estimate(_Value):
    """A value with its 95% interval. All three are None where it is undefined."""

    value: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Moments:
    mean: Estimate
    std: Estimate
    skewness: Estimate
    kurtosis: Estimate
    """3 for a normal law."""

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        return cls(*(Estimate.from_json(reply[moment.name]) for moment in fields(cls)))


@dataclass(frozen=True)
class Prediction(_Value):
    mean: list[float]
    std: list[float] | None = None
