"""What all continuous laws share: truncation, and fast quantiles that are exact in both tails."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from pydantic import FiniteFloat, model_validator
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from core.arrays import Array
from core.inputs.marginal import SCORE_WEIGHTS, SCORES, Marginal

_FARTHEST_SCORE = 8.2
"""Past this, a probability is lost beside 1."""
_LEAST_DISTINCT_VALUES = 1e5
_LEAST_KEPT = 1e-30


@dataclass(frozen=True, eq=False)
class _Table:
    shift: float
    scale: float
    z: Array  # at SCORES
    support: tuple[float, float]

    @cached_property
    def spline(self) -> CubicSpline:
        """scipy's own quantiles of a gamma or beta law take a hundred times longer."""
        return CubicSpline(SCORES, self.z)


class Continuous(Marginal):
    lower: FiniteFloat | None = None
    """Cuts the law, in the variable's own units. The other parameters describe the uncut law."""
    upper: FiniteFloat | None = None

    @abstractmethod
    def law(self) -> Any:
        """The uncut scipy distribution. Raises ValueError if the parameters do not go together."""

    @property
    def logarithmic(self) -> bool:
        """Whether models see the input's log."""
        return False

    @model_validator(mode="after")
    def _representable(self) -> Self:
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            try:
                finite, ends = bool(np.isfinite(self._table.z).all()), self.restore(self._table.z[[0, -1]])
            except ArithmeticError:
                finite = False
            if not (finite and np.isfinite(ends).all()):
                given = self.model_dump(exclude={"name", "distribution"}, exclude_none=True)
                listed = ", ".join(f"{key} {value:g}" for key, value in given.items())
                raise ValueError(f"with {listed} the values overflow; check the parameters and their units")
        return self

    @cached_property
    def _table(self) -> _Table:
        return _shared_table(self.model_copy(update={"name": self.model_dump_json(exclude={"name"})}))

    def tabulate(self) -> _Table:
        law = self.law()
        least, most = law.support()
        low, high = (
            max(least, -np.inf if self.lower is None else self.lower),
            min(most, np.inf if self.upper is None else self.upper),
        )
        kept = law.cdf(high) - law.cdf(low) if law.cdf(low) < 0.5 else law.sf(low) - law.sf(high)
        if kept < _LEAST_KEPT:
            raise ValueError(
                f"between {low:g} and {high:g} the law has no probability; the bounds are in the variable's own units"
            )
        below, above = law.cdf(low) + kept * ndtr(SCORES), law.sf(high) + kept * ndtr(-SCORES)
        lower_half = below < 0.5
        x = np.concatenate([law.ppf(below[lower_half]), law.isf(np.minimum(above[~lower_half], 0.5))])
        x = np.clip(x, low, high)
        if x[-1] - x[0] < _LEAST_DISTINCT_VALUES * np.spacing(np.abs(x).max()):
            raise ValueError("its spread is lost in rounding beside its size; vary an offset instead")
        values = np.log(np.maximum(x, 1e-300)) if self.logarithmic else x
        middle, width = values[len(values) // 2], np.ptp(values)
        shift = middle + SCORE_WEIGHTS @ (values - middle)
        scale = width * np.sqrt(SCORE_WEIGHTS @ ((values - shift) / width) ** 2)
        return _Table(float(shift), float(scale), (values - shift) / scale, (float(low), float(high)))

    @property
    def support(self) -> tuple[float, float]:
        return self._table.support

    @property
    def log_scale(self) -> float:
        return self._table.scale if self.logarithmic else 0.0

    def standardise(self, x: Array) -> Array:
        return ((np.log(x) if self.logarithmic else x) - self._table.shift) / self._table.scale

    def restore(self, z: Array) -> Array:
        values = self._table.shift + self._table.scale * z
        return np.clip(np.exp(values) if self.logarithmic else values, *self.support)

    def from_score(self, t: Array) -> Array:
        z = self._table.z
        return np.clip(self._table.spline(np.clip(t, SCORES[0], SCORES[-1])), z[0], z[-1])

    def to_score(self, z: Array) -> Array:
        t, spline = np.clip(np.interp(z, self._table.z, SCORES), -_FARTHEST_SCORE, _FARTHEST_SCORE), self._table.spline
        return t - np.clip((spline(t) - z) / np.maximum(spline(t, 1), 1e-100), -0.01, 0.01)  # one step of Newton's

    def quadrature(self) -> tuple[Array, Array]:
        return self._table.z, SCORE_WEIGHTS


@lru_cache(maxsize=2048)
def _shared_table(law: Continuous) -> _Table:
    """Inputs and studies often repeat a law. Named by its parameters, it is tabulated once."""
    return law.tabulate()
