"""What the law of one input offers.

Models see an input through its standardised coordinate z, which has mean 0 and variance 1 under the law. Points are
drawn through its normal score t, which is standard normal and rises with it.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, FiniteFloat

from core.arrays import Array
from core.spec import Name, Spec

Positive = Annotated[FiniteFloat, Field(gt=0)]

SCORES = np.linspace(-18, 18, 1441)
"""With normal weights, a rule that is good for polynomials up to degree 60."""
SCORE_WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()


class Summary(NamedTuple):
    mean: float
    std: float
    lower: float  # of the support; infinite if there is none
    upper: float


class Marginal(Spec):
    name: Name

    def __hash__(self) -> int:
        """Some laws hold lists. Equality still compares every field."""
        return hash((type(self), self.name))

    @abstractmethod
    def standardise(self, x: Array) -> Array:
        """Not finite where the law gives `x` no meaning."""

    @abstractmethod
    def restore(self, z: Array) -> Array:
        """The inverse of `standardise`, onto the law's support."""

    @abstractmethod
    def from_score(self, t: Array) -> Array:
        """The standardised quantiles."""

    @abstractmethod
    def to_score(self, z: Array) -> Array: ...

    @abstractmethod
    def quadrature(self) -> tuple[Array, Array]:
        """Standardised nodes, and weights that sum to 1."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]: ...

    @property
    def unbounded(self) -> bool:
        return not np.isfinite(self.support).all()

    @property
    def stepped(self) -> bool:
        """Whether nothing lies between its values."""
        return False

    @property
    def log_scale(self) -> float:
        """The a for which the input is linear in exp(a·z), or 0 if it is linear in z."""
        return 0.0

    @property
    def log_curvature(self) -> float:
        """The c for which ln(1 + c·z) is the log of an input that keeps one sign, or else 0."""
        if self.log_scale:
            return 0.0
        (zero,), (low, high) = self.standardise(np.zeros(1)), self.from_score(np.array([-4.25, 4.25]))
        return 0.0 if low - 1e-3 <= zero <= high + 1e-3 or abs(zero) > 1e6 else float(-1 / zero)

    def other_tails(self) -> tuple["Marginal", "Marginal"] | None:
        """The lightest and the heaviest tails that are plausible, if they are in doubt. Both keep the same z."""
        return None

    def refusals(self, x: Array) -> dict[float, str]:
        """Those of the values that no run can have, with the reason."""
        return {}

    @cached_property
    def summary(self) -> Summary:
        z, weights = self.quadrature()
        x = self.restore(z)
        size = float(np.abs(x[weights > 1e-30]).max()) or 1.0  # so that no square overflows
        with np.errstate(over="ignore", invalid="ignore"):
            mean = weights @ (x / size)
            return Summary(size * float(mean), size * float(np.sqrt(weights @ (x / size - mean) ** 2)), *self.support)
