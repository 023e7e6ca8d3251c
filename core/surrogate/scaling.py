"""Between an output's own units and the standardised values that surrogates fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Array

_LARGEST_STANDARDISED = 1e50


@dataclass(frozen=True)
class Scaling:
    shift: float
    scale: float  # 0 for a constant output

    @classmethod
    def of(cls, y: Array) -> Self:
        if y.min() == y.max():
            return cls(float(y[0]), 0.0)
        size = np.abs(y).max()  # so that no square overflows or underflows
        return cls(float(size * np.mean(y / size)), float(size * np.std(y / size)))

    def standardise(self, y: Array) -> Array:
        """Later runs may lie anywhere, so the result is capped where its square is still finite."""
        with np.errstate(over="ignore"):
            return np.clip((y - self.shift) / (self.scale or 1), -_LARGEST_STANDARDISED, _LARGEST_STANDARDISED)

    def restore(self, standardised: Array) -> Array:
        return self.shift + self.scale * standardised
