"""The continuous laws, each in the parameters that engineers use."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, FiniteFloat
from scipy import stats
from scipy.optimize import brentq
from scipy.special import gammaln, ndtr

from core.arrays import Array
from core.inputs.continuous import Continuous
from core.inputs.marginal import Positive

Shape = Annotated[float, Field(ge=1e-3, le=1e6)]
"""Further out, a law is all but discrete or normal, and its quantiles take seconds."""


class _Bounded(Continuous):
    lower: FiniteFloat
    upper: FiniteFloat


class Uniform(_Bounded):
    distribution: Literal["uniform"]

    def law(self) -> Any:
        return stats.uniform(self.lower, self.upper - self.lower)

    def from_score(self, t: Array) -> Array:
        return (ndtr(t) - 0.5) * math.sqrt(12)


class Loguniform(_Bounded):
    distribution: Literal["loguniform"]
    lower: Positive

    @property
    def logarithmic(self) -> bool:
        return True

    def law(self) -> Any:
        return stats.loguniform(self.lower, self.upper)


class Beta(_Bounded):
    distribution: Literal["beta"]
    alpha: Shape
    beta: Shape

    def law(self) -> Any:
        return stats.beta(self.alpha, self.beta, self.lower, self.upper - self.lower)


class Triangular(_Bounded):
    distribution: Literal["triangular"]
    mode: FiniteFloat

    def law(self) -> Any:
        if not self.lower <= self.mode <= self.upper:
            raise ValueError(f"mode ({self.mode:g}) must lie between lower ({self.lower:g}) and upper ({self.upper:g})")
        return stats.triang((self.mode - self.lower) / (self.upper - self.lower), self.lower, self.upper - self.lower)


class _Gaussian(Continuous):
    def from_score(self, t: Array) -> Array:
        return t if self.lower is None and self.upper is None else super().from_score(t)


class Normal(_Gaussian):
    distribution: Literal["normal"]
    mean: FiniteFloat
    std: Positive

    def law(self) -> Any:
        return stats.norm(self.mean, self.std)


class Lognormal(_Gaussian):
    """Give `mean` and `std` of the variable itself, or `log_mean` and `log_std` of its natural logarithm."""

    distribution: Literal["lognormal"]
    mean: Positive | None = None
    std: Positive | None = None
    log_mean: FiniteFloat | None = None
    log_std: Positive | None = None

    @property
    def logarithmic(self) -> bool:
        return True

    def law(self) -> Any:
        match self.mean, self.std, self.log_mean, self.log_std:
            case float(mean), float(std), None, None:
                log_variance = math.log1p((std / mean) ** 2)
                return stats.lognorm(math.sqrt(log_variance), scale=mean * math.exp(-log_variance / 2))
            case None, None, float(log_mean), float(log_std):
                return stats.lognorm(log_std, scale=math.exp(log_mean))
        raise ValueError("give either mean and std (of the variable) or log_mean and log_std (of its log)")


class Gumbel(Continuous):
    """For maxima. Give `mean` and `std`, or `location` and `scale`."""

    distribution: Literal["gumbel"]
    mean: FiniteFloat | None = None
    std: Positive | None = None
    location: FiniteFloat | None = None
    scale: Positive | None = None

    def law(self) -> Any:
        match self.mean, self.std, self.location, self.scale:
            case float(mean), float(std), None, None:
                scale = std * math.sqrt(6) / math.pi
                return stats.gumbel_r(mean - np.euler_gamma * scale, scale)
            case None, None, float(location), float(scale):
                return stats.gumbel_r(location, scale)
        raise ValueError("give either mean and std, or location and scale")


class _ShapeAndScale(Continuous):
    mean: Positive | None = None
    std: Positive | None = None
    shape: Shape | None = None
    scale: Positive | None = None

    def _from_moments(self, mean: float, variation: float) -> tuple[float, float]:
        raise NotImplementedError

    def _shape_and_scale(self) -> tuple[float, float]:
        match self.mean, self.std, self.shape, self.scale:
            case float(mean), float(std), None, None:
                return self._from_moments(mean, std / mean)
            case None, None, float(shape), float(scale):
                return shape, scale
        raise ValueError("give either mean and std, or shape and scale")

    @property
    def logarithmic(self) -> bool:
        """A tail much heavier than an exponential's."""
        return self._shape_and_scale()[0] < 0.6


class Weibull(_ShapeAndScale):
    """Give `mean` and `std`, or `shape` and `scale`."""

    distribution: Literal["weibull"]

    def _from_moments(self, mean: float, variation: float) -> tuple[float, float]:
        if not 1e-5 < variation < 1e3:
            raise ValueError(f"std is {variation:g} times the mean; a Weibull law needs between 1e-5 and 1000")
        inverse = brentq(
            lambda k: gammaln(1 + 2 * k) - 2 * gammaln(1 + k) - math.log1p(variation**2), 1e-6, 20, xtol=1e-15
        )
        return 1 / inverse, mean / math.gamma(1 + inverse)

    def law(self) -> Any:
        shape, scale = self._shape_and_scale()
        return stats.weibull_min(shape, scale=scale)


class Gamma(_ShapeAndScale):
    """Give `mean` and `std`, or `shape` and `scale`."""

    distribution: Literal["gamma"]

    def _from_moments(self, mean: float, variation: float) -> tuple[float, float]:
        if not 1e-3 <= variation <= 30:
            raise ValueError(f"std is {variation:g} times the mean; a gamma law needs between 0.001 and 30")
        return variation**-2, mean * variation**2

    def law(self) -> Any:
        shape, scale = self._shape_and_scale()
        return stats.gamma(shape, scale=scale)


class Exponential(Continuous):
    distribution: Literal["exponential"]
    mean: Positive

    def law(self) -> Any:
        return stats.expon(scale=self.mean)
