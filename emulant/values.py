"""What the client returns."""

from dataclasses import dataclass, field, fields
from math import inf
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
class Estimate:
    """A value with its 95% interval. Each of the three is a float, or a list for a field.

    An open end is -inf or inf. An undefined value is None, as are its ends.
    """

    value: Any
    lower: Any
    upper: Any

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        value = reply["value"]
        return cls(value, opened(reply["lower"], value, -inf), opened(reply["upper"], value, inf))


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
    """inf where the runs set no limit to the error."""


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
    """Of what the masses leave, so 0 throughout for a discrete output."""
    cdf: list[float]
    quantiles: dict[float, Estimate]
    masses: dict[float, Estimate] = field(default_factory=dict)
    """The probability of each value that holds some of its own, such as a clipped output's limit."""

    @classmethod
    def from_json(cls, reply: Json) -> Self:
        quantiles = {float(level): estimate for level, estimate in _estimates(reply["quantiles"]).items()}
        masses = {mass["value"]: Estimate.from_json(mass["probability"]) for mass in reply.get("masses", [])}
        pdf = [density or 0.0 for density in reply["pdf"]] if masses else reply["pdf"]
        return cls(reply["grid"], pdf, reply["cdf"], quantiles, masses)


def opened(end: Any, value: Any, infinity: float) -> Any:
    """`end` with `infinity` where the API gives null beside a defined `value`. Both may be nested lists."""
    if isinstance(value, list):
        return [opened(own_end, own_value, infinity) for own_end, own_value in zip(end, value, strict=True)]
    return None if value is None else infinity if end is None else end


def _estimates(by_name: Json) -> dict[str, Estimate]:
    return {name: Estimate.from_json(estimate) for name, estimate in by_name.items()}
