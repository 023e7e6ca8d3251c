"""A power of the output, such as its log, that may be smoother than the output itself."""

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


@dataclass(frozen=True)
class Power:
    """The Box-Cox transform of u = (y − origin)/unit, standardised over the runs."""

    power: float = 1.0
    origin: float = 0.0  # the standardised value of the output's zero
    unit: float = 1.0
    low: float = 0.0  # the range of u in which it holds
    high: float = 0.0
    shift: float = 0.0
    scale: float = 1.0

    @classmethod
    def options(cls, y: Array, origin: float | None) -> list[Self]:
        """None, then each power, if all the values share a sign."""
        if origin is None or abs(origin) > _FARTHEST_ORIGIN or y.min() - 1e-12 <= origin <= y.max() + 1e-12:
            return [cls()]
        unit = float(np.median(y)) - origin
        u = (y - origin) / unit
        raw = [cls(p, origin, unit, float(u.min()) / _REACH[p], float(u.max()) * _REACH[p]) for p in _POWERS]
        return [cls(), *(replace(p, shift=float(p.forward(y).mean()), scale=float(p.forward(y).std())) for p in raw)]

    def forward(self, y: Array) -> Array:
        if self.power == 1:
            return y
        u = (y - self.origin) / self.unit
        inside = np.clip(u, self.low, self.high)
        return (boxcox(inside, self.power) + (u - inside) * inside ** (self.power - 1) - self.shift) / self.scale

    def inverse(self, latent: Array) -> Array:
        if self.power == 1:
            return latent
        inside, excess = self._split(latent)
        return self.origin + self.unit * (inside + excess * inside ** (1 - self.power))

    def slope(self, latent: Array) -> Array:
        """The derivative of `inverse`."""
        if self.power == 1:
            return np.ones_like(latent)
        return self.unit * self.scale * self._split(latent)[0] ** (1 - self.power)

    def log_jacobian(self, y: Array) -> float:
        """What to add to the negative log evidence of the transformed values, to compare it with another's."""
        return float(np.log(np.abs(self.slope(self.forward(y)))).sum())

    def _split(self, latent: Array) -> tuple[Array, Array]:
        transformed = self.shift + self.scale * latent
        inside = np.clip(transformed, *boxcox([self.low, self.high], self.power))
        return inv_boxcox(inside, self.power), transformed - inside
