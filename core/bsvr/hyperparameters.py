"""What tuning chooses for a BSVR. They also serve as its prior, at amplitude 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Array, Plain
from core.bsvr.kernel import Kernel

_ROUNDING = 1e-12


def least_nugget(runs: int) -> float:
    """Below this, rounding can make the kernel matrix indefinite."""
    return 1e-15 * max(runs, 50)


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    kernel: Kernel
    nugget: float  # η = 1/(amplitude·C)
    epsilon: float

    def covariance(self, a: Array, b: Array) -> Array:
        return self.kernel.matrix(a, b)

    def variance(self, z: Array) -> Array:
        return self.kernel.diagonal(z)

    def variance_left(self, z: Array, V: Array) -> Array:
        """After conditioning on some runs, for V = L⁻¹k(z) of shape (those runs, points)."""
        return np.maximum(self.variance(z) - np.sum(V**2, axis=0), 1e-16)

    def gram(self, z: Array) -> Array:
        """R + ηI."""
        A = self.kernel.matrix(z, z)
        A.ravel()[:: len(z) + 1] += self.nuggets(z)
        return A

    def nuggets(self, z: Array) -> Array | float:
        """Under an envelope, rounding grows with the diagonal."""
        return self.nugget + _ROUNDING * self.kernel.diagonal(z) if self.kernel.enveloped else self.nugget

    def saved(self) -> Plain:
        return {**self.kernel.saved(), "nugget": self.nugget, "epsilon": self.epsilon}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        return cls(Kernel.load(saved), saved["nugget"], saved["epsilon"])
