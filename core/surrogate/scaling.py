"""Between an output's own units and the standardised values that surrogates fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Array

_LARGEST_STANDARDISED = 1e50


@dataclass(frozen=True, eq=False)
class Scaling:
    """A field has a shift for each position but one scale, so that positions weigh by their variance."""

    shift: Array  # one value, or one for each position
    scale: float  # 0 for a constant output

    @classmethod
    def of(cls, y: Array) -> Self:
        """`y` has shape (n,) or (n, positions)."""
        size = float(np.abs(y).max()) or 1.0  # so that no square overflows or underflows
        shift = np.where(y.min(axis=0) == y.max(axis=0), y[0], size * np.mean(y / size, axis=0))
        return cls(shift, size * float(np.sqrt(np.mean((y / size - shift / size) ** 2))))

    @property
    def origin(self) -> float | None:
        """Where a scalar's zero lies."""
        return -self.shift.item() / self.scale if self.scale and self.shift.size == 1 else None

    def standardise(self, y: Array) -> Array:
        """Later runs may lie anywhere, so the result is capped where its square is still finite."""
        with np.errstate(over="ignore"):
            return np.clip((y - self.shift) / (self.scale or 1), -_LARGEST_STANDARDISED, _LARGEST_STANDARDISED)

    def restore(self, standardised: Array) -> Array:
        with np.errstate(over="ignore"):
            return self.shift + self.scale * standardised
