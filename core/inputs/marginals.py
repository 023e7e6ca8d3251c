"""The law of one input: its description and its maths.

Models see an input through its standardised coordinate, which has mean 0 and variance 1 under the law.
"""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator
from scipy.special import ndtr, ndtri

from core.arrays import Array
from core.spec import Name, Spec

Positive = Annotated[FiniteFloat, Field(gt=0)]

_EXTREME_PROBABILITIES = np.array([1e-16, 1 - 1e-16])
_LEAST_DISTINCT_VALUES = 1e5


class Marginal(Spec):
    name: Name

    normal_coordinate: ClassVar[bool]
    """Whether the standardised coordinate is a standard normal variable."""

    @abstractmethod
    def standardise(self, x: Array) -> Array:
        """Not finite where the law gives `x` no meaning."""

    @abstractmethod
    def restore(self, z: Array) -> Array:
        """The inverse of `standardise`."""

    def standard_quantile(self, probability: Array) -> Array:
        return ndtri(probability)

    def quadrature(self) -> tuple[Array, Array]:
        """Standardised nodes, and weights that sum to 1, good for polynomials up to degree 60."""
        score = np.linspace(-18, 18, 7201)
        weights = np.exp(-(score**2) / 2)
        return score if self.normal_coordinate else self.standard_quantile(ndtr(score)), weights / weights.sum()

    @property
    def log_scale(self) -> float:
        """The a for which the input is linear in exp(a·z), or 0 if it is linear in z."""
        return 0.0

    @property
    def log_curvature(self) -> float:
        """The c for which ln(1 + c·z) is the log of an input that keeps one sign, or else 0."""
        if self.log_scale:
            return 0.0
        (zero,), (low, high) = self.standardise(np.zeros(1)), self.standard_quantile(np.array([1e-5, 1 - 1e-5]))
        return 0.0 if low - 1e-3 <= zero <= high + 1e-3 or abs(zero) > 1e6 else float(-1 / zero)

    def _check_parameters(self) -> None:
        """Raise ValueError if they do not go together."""

    @model_validator(mode="after")
    def _representable(self) -> Self:
        self._check_parameters()
        with np.errstate(all="ignore"):
            ends = self.restore(self.standard_quantile(_EXTREME_PROBABILITIES))
            if not np.isfinite([ends, self.standardise(ends)]).all():
                given = self.model_dump(exclude={"name", "distribution"}, exclude_none=True)
                listed = ", ".join(f"{key} {value:g}" for key, value in given.items())
                raise ValueError(f"with {listed} the values overflow; check the parameters and their units")
            if ends[1] - ends[0] < _LEAST_DISTINCT_VALUES * np.spacing(np.abs(ends).max()):
                raise ValueError("its spread is lost in rounding beside its size; vary an offset instead")
        return self


class Uniform(Marginal):
    distribution: Literal["uniform"]
    lower: FiniteFloat
    upper: FiniteFloat

    normal_coordinate = False

    def _check_parameters(self) -> None:
        if self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")

    def standardise(self, x: Array) -> Array:
        return self.standard_quantile((x - self.lower) / (self.upper - self.lower))

    def restore(self, z: Array) -> Array:
        x = self.lower + (z / math.sqrt(12) + 0.5) * (self.upper - self.lower)
        return np.where(np.isfinite(x), np.clip(x, self.lower, self.upper), x)

    def standard_quantile(self, probability: Array) -> Array:
        return (probability - 0.5) * math.sqrt(12)


class Normal(Marginal):
    distribution: Literal["normal"]
    mean: FiniteFloat
    std: Positive

    normal_coordinate = True

    def standardise(self, x: Array) -> Array:
        return (x - self.mean) / self.std

    def restore(self, z: Array) -> Array:
        return self.mean + self.std * z


class Lognormal(Marginal):
    """Give `mean` and `std` of the variable itself, or `log_mean` and `log_std` of its natural logarithm."""

    distribution: Literal["lognormal"]
    mean: Positive | None = None
    std: Positive | None = None
    log_mean: FiniteFloat | None = None
    log_std: Positive | None = None

    normal_coordinate = True

    def _check_parameters(self) -> None:
        self.log_moments()

    def log_moments(self) -> tuple[float, float]:
        match self.mean, self.std, self.log_mean, self.log_std:
            case float(mean), float(std), None, None:
                log_variance = math.log1p((std / mean) * (std / mean))
                return math.log(mean) - log_variance / 2, math.sqrt(log_variance)
            case None, None, float(log_mean), float(log_std):
                return log_mean, log_std
        raise ValueError("give either mean and std (of the variable) or log_mean and log_std (of its log)")

    @property
    def log_scale(self) -> float:
        return self.log_moments()[1]

    def standardise(self, x: Array) -> Array:
        log_mean, log_std = self.log_moments()
        return (np.log(x) - log_mean) / log_std

    def restore(self, z: Array) -> Array:
        log_mean, log_std = self.log_moments()
        return np.exp(log_mean + log_std * z)


AnyMarginal = Annotated[Uniform | Normal | Lognormal, Field(discriminator="distribution")]
