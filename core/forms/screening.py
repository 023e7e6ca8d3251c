"""Quick Gaussian processes with fixed settings, which tell whether a form is worth a full fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrs, dtrtri

from core.arrays import Array
from core.bsvr.dual import factorise
from core.bsvr.kernel import Kernel

_THETAS = (0.003, 0.05, 1.0)
_NUGGETS = (1e-10, 1e-6, 1e-2)


def stiff_kernel(dimension: int, theta: float) -> Kernel:
    """A Gaussian kernel that treats all inputs alike. `theta` is summed over them."""
    return Kernel.radial("gaussian", theta / dimension, np.zeros(dimension))


def stiff_factor(z: Array, theta: float, nugget: float) -> Array:
    return factorise(stiff_kernel(z.shape[1], theta).matrix(z, z) + nugget * np.eye(len(z)))


@dataclass(frozen=True, eq=False)
class Quick:
    kernel: Kernel
    nugget: float
    z: Array
    level: float
    L: Array
    weights: Array
    amplitude: float
    cost: float  # the negative log evidence in the values' own units, up to a constant for each run

    @classmethod
    def fit(cls, z: Array, y: Array) -> Self:
        """With the best of a few settings."""
        fits, centred, ridge = [], y - y.mean(), np.eye(len(y))
        for kernel in (stiff_kernel(z.shape[1], theta) for theta in _THETAS):
            K = kernel.matrix(z, z)
            for nugget in _NUGGETS:
                L = factorise(K + nugget * ridge)
                weights = dpotrs(L.T, centred)[0]
                amplitude = float(weights @ centred / len(y)) + 1e-20
                cost = float(len(y) * np.log(amplitude) / 2 + np.log(L.diagonal()).sum())
                fits.append(cls(kernel, nugget, z, float(y.mean()), L, weights, amplitude, cost))
        return min(fits, key=lambda fit: fit.cost)

    @property
    def is_close(self) -> bool:
        """Whether it leaves little to noise."""
        return self.nugget < _NUGGETS[-1]

    def surprise(self, z: Array, y: Array) -> Array:
        """The negative log density of further runs."""
        k = self.kernel.matrix(z, self.z)
        left = 1 + self.nugget - np.sum((k @ dtrtri(self.L.T)[0]) ** 2, axis=1)
        return self._surprise(y - self.level - k @ self.weights, np.maximum(left, self.nugget))

    @cached_property
    def held_out(self) -> tuple[Array, Array]:
        """Each run's residual given the others, and its variance on the kernel's scale."""
        precision = np.sum(dtrtri(self.L.T)[0] ** 2, axis=1)
        return self.weights / precision, 1 / precision

    def held_out_surprise(self) -> Array:
        return self._surprise(*self.held_out)

    def _surprise(self, residuals: Array, variances: Array) -> Array:
        return (np.log(self.amplitude * variances) + residuals**2 / (self.amplitude * variances)) / 2
