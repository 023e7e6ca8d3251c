"""What tuning chooses for a BSVR. They also serve as its prior, at amplitude 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Array, Plain
from core.bsvr.kernel import GaussianKernel


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    kernel: GaussianKernel
    nugget: float  # η = 1/(amplitude·C)
    epsilon: float

    def covariance(self, a: Array, b: Array) -> Array:
        return self.kernel.matrix(a, b)

    def variance(self, z: Array) -> Array:
        return np.ones(len(z))

    def gram(self, z: Array) -> Array:
        """R + ηI."""
        A = self.kernel.matrix(z, z)
        A.flat[:: len(z) + 1] += self.nugget
        return A

    def saved(self) -> Plain:
        kernel = {"theta": self.kernel.theta.tolist(), "warp": self.kernel.warp.tolist()}
        return {**kernel, "nugget": self.nugget, "epsilon": self.epsilon}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        kernel = GaussianKernel(np.array(saved["theta"]), np.array(saved["warp"]))
        return cls(kernel, saved["nugget"], saved["epsilon"])
