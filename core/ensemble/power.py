"""A power of the output, such as its log, that may be smoother than the output itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from core.arrays import Array

_POWERS = (0.0, -1.0, 0.5)
_FARTHEST_ORIGIN = 1e3
"""In standard deviations. From farther, every power is as good as a straight line."""
_REACH = {0.0: 30.0, -1.0: 3.0, 0.5: 30.0}
"""How far past the runs' values the power holds, as a factor. Beyond, it goes on straight, and so cannot blow up."""
_WORDS = {1.0: "the output", 0.0: "its log", -1.0: "its reciprocal", 0.5: "its square root"}
_MANY_DECADES = 30.0
"""Values of both signs are worth compressing if the largest is this many times the median in size."""


@dataclass(frozen=True)
class Power:
    """The Box-Cox transform of u = (y − origin)/unit, standardised over the runs.

    If it is `signed`, it is asinh u: a log that passes through zero.
    """

    power: float = 1.0
    origin: float = 0.0  # the standardised value of the output's zero
    unit: float = 1.0
    low: float = 0.0  # the range of u in which it holds
    high: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    signed: bool = False

    @classmethod
    def options(cls, y: Array, origin: float | None, masses: Callable[[], Array] | None = None) -> list[Self]:
        """None, and then the log, a stronger transform and a weaker one, if they suit the values.

        `masses` gives the probability that each value stands for, since runs may have been sent to where it is zero.
        """
        if origin is None or not y.min() - 1e-12 <= origin <= y.max() + 1e-12:
            return cls.keeping_sign(y, origin)
        sizes = np.abs(y - origin)
        median = float(np.median(sizes))
        if masses and median < sizes.max() / _MANY_DECADES:
            median = float(np.quantile(sizes, 0.5, weights=masses(), method="inverted_cdf"))
        if not 1e-12 < median < sizes.max() / _MANY_DECADES:
            return [cls()]
        reach, units = _REACH[0] * float(sizes.max()), (median, median / 20, 20 * median)
        return [cls(), *(cls(0.0, origin, u, -reach / u, reach / u, signed=True)._standardising(y) for u in units)]

    @classmethod
    def keeping_sign(cls, y: Array, origin: float | None) -> list[Self]:
        """None, then each power, if all the values share a sign."""
        if origin is None or abs(origin) > _FARTHEST_ORIGIN or y.min() - 1e-12 <= origin <= y.max() + 1e-12:
            return [cls()]
        unit = float(np.median(y)) - origin
        u = (y - origin) / unit
        raw = [cls(p, origin, unit, float(u.min()) / _REACH[p], float(u.max()) * _REACH[p]) for p in _POWERS]
        return [cls(), *(power._standardising(y) for power in raw)]

    def _standardising(self, y: Array) -> Self:
        return replace(self, shift=float(self.forward(y).mean()), scale=float(self.forward(y).std()))

    @property
    def words(self) -> str:
        return "its inverse hyperbolic sine" if self.signed else _WORDS[self.power]

    def forward(self, y: Array) -> Array:
        if self.power == 1:
            return y
        u = (y - self.origin) / self.unit
        inside = np.clip(u, self.low, self.high)
        return (self._curve(inside) + (u - inside) / self._stretch(inside) - self.shift) / self.scale

    def inverse(self, latent: Array) -> Array:
        if self.power == 1:
            return latent
        inside, excess = self._split(latent)
        return self.origin + self.unit * (inside + excess * self._stretch(inside))

    def slope(self, latent: Array) -> Array:
        """The derivative of `inverse`."""
        if self.power == 1:
            return np.ones_like(latent)
        return self.unit * self.scale * self._stretch(self._split(latent)[0])

    def log_jacobian(self, y: Array) -> float:
        """What to add to the negative log evidence of the transformed values, to compare it with another's."""
        return float(np.log(np.abs(self.slope(self.forward(y)))).sum())

    def away_from_origin(self, y: Array, usual: Array) -> Array:
        """`y`, but no nearer to zero than half of the least of the `usual` values."""
        if self.power == 1:
            return y
        least = np.min((usual - self.origin) / self.unit) / 2
        return self.origin + self.unit * np.maximum((y - self.origin) / self.unit, least)

    def _curve(self, u: Array) -> Array:
        return np.arcsinh(u) if self.signed else boxcox(u, self.power)

    def _stretch(self, u: Array) -> Array:
        """The reciprocal of the curve's slope."""
        return np.hypot(u, 1) if self.signed else u ** (1 - self.power)

    def _split(self, latent: Array) -> tuple[Array, Array]:
        transformed = self.shift + self.scale * latent
        inside = np.clip(transformed, *self._curve(np.array([self.low, self.high])))
        return np.sinh(inside) if self.signed else inv_boxcox(inside, self.power), transformed - inside
