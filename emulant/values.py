"""What the client returns."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

Json = dict[str, Any]

MOMENTS = ("mean", "std", "skewness", "kurtosis")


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
    """Why there are no runs: `budget`, `converged`, `pending` or `failing`."""


@dataclass(frozen=True)
class Counts(_Value):
    completed: int
    pending: int
    failed: int
    expired: int


@dataclass(frozen=True)
class Estimate(_Value):
    """A value with its 95% interval. Each of the three is a float, a list for a field, or None where undefined."""

    value: Any
    lower: Any
    upper: Any


@dataclass(frozen=True)
class Moments:
    mean: Estimate
    std: Estimate
    skewness: Estimate
    kurtosis: Estimate
    """3 for a normal law."""
    noise_std: Any

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        mean, std, skewness, kurtosis = (Estimate.from_json(reply[name]) for name in MOMENTS)
        return cls(mean, std, skewness, kurtosis, reply["noise_std"])


@dataclass(frozen=True)
class Prediction(_Value):
    """One value for each point, or one list for a field."""

    mean: list[Any]
    std: list[Any] | None = None


@dataclass(frozen=True)
class Sobol:
    """Shares of the variance, by input."""

    first: dict[str, Estimate]
    total: dict[str, Estimate]
    field: "Sobol | None"
    """For a field: the indices of the whole."""

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        whole = cls.from_json(reply["field"]) if reply.get("field") else None
        return cls(_estimates(reply["first"]), _estimates(reply["total"]), whole)


@dataclass(frozen=True)
class Distribution:
    grid: list[float]
    pdf: list[float]
    cdf: list[float]
    quantiles: dict[float, Estimate]

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        quantiles = {float(level): estimate for level, estimate in _estimates(reply["quantiles"]).items()}
        return cls(reply["grid"], reply["pdf"], reply["cdf"], quantiles)


def _estimates(by_name: Json) -> dict[str, Estimate]:
    return {name: Estimate.from_json(estimate) for name, estimate in by_name.items()}
