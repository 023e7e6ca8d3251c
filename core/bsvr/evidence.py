"""The negative log evidence of a BSVR and its gradient.

With kernel matrix a·R and nugget η = 1/(aC), the weights aβ solve the dual of R + ηI whatever the amplitude a
is. So the best amplitude has a closed form, and the search runs over θ, η and ε alone.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg.blas import dsyr, dtrsm
from scipy.linalg.lapack import dpotri

from core.arrays import Array, Indices
from core.bsvr.dual import Dual, resume_dual, solve_dual
from core.bsvr.hyperparameters import Hyperparameters

_LEAST_AMPLITUDE = 1e-12


@dataclass(frozen=True, eq=False)
class Evidence:
    """F = βᵀ(K + I/C)β/2 + ln det(I + C·K_SS)/2 + n ln Z, with Z = 2ε + √(2π/C). Lower is better."""

    hyper: Hyperparameters
    z: Array  # (n, d)
    A: Array  # (n, n) R + ηI
    dual: Dual
    amplitude: float
    value: float

    def gradient(self) -> tuple[Array, Array]:
        """By the kernel's parameters, and by (ln η, ln ε). It holds while the support set stays."""
        nugget, epsilon = self.hyper.nugget, self.hyper.epsilon
        S, beta, n = self.dual.support, self.dual.beta, len(self.z)
        W = dsyr(-1 / self.amplitude, beta, a=dpotri(self.dual.L.T)[0], overwrite_a=True).T if len(S) else np.eye(0)
        noise_width = math.sqrt(2 * math.pi * self.amplitude * nugget)
        Z = 2 * epsilon + noise_width
        by_nugget = (nugget * W.trace() - len(S) + n * noise_width / Z) / 2
        by_epsilon = epsilon and epsilon * (2 * n / Z - np.abs(beta).sum() / self.amplitude)
        return self.hyper.kernel.gradient(*self._on_support, W) / 2, np.array([by_nugget, by_epsilon])

    def information(self, chosen: Indices) -> Array:
        """The average information, which stands in for the Hessian at the cost of a gradient.

        `chosen` picks among the kernel's parameters, in one row, followed by ln η and ln ε.
        """
        beta = self.dual.beta
        if not len(beta):
            return np.zeros((len(chosen), len(chosen)))
        by_kernel = self.hyper.kernel.pushes(*self._on_support, beta).reshape(len(beta), -1)
        pushes = np.column_stack([by_kernel, self.hyper.nugget * beta, self.hyper.epsilon * np.sign(beta)])[:, chosen]
        whitened, along = dtrsm(1.0, self.dual.L.T, pushes, trans_a=True), beta @ pushes
        # The amplitude is at its best everywhere, which takes its own direction out.
        return (whitened.T @ whitened - along[:, None] * (along / max(self.dual.misfit, 1e-200))) / (2 * self.amplitude)

    @cached_property
    def _on_support(self) -> tuple[Array, Array]:
        S = self.dual.support
        return (self.z[S], self.A.take(S, 0).take(S, 1)) if self.hyper.epsilon else (self.z, self.A)


def evidence(hyper: Hyperparameters, z: Array, y: Array) -> Evidence:
    """For standardised runs. Raises LinAlgError if the nugget is too small for them."""
    A = hyper.gram(z)
    return _at_best_amplitude(hyper, z, y, A, solve_dual(A, y, hyper.epsilon))


def with_tube(known: Evidence, y: Array, epsilon: float) -> Evidence:
    """For another ε, from the solution at hand."""
    dual = resume_dual(known.A, y, epsilon, known.dual)
    return _at_best_amplitude(replace(known.hyper, epsilon=epsilon), known.z, y, known.A, dual)


def _at_best_amplitude(hyper: Hyperparameters, z: Array, y: Array, A: Array, dual: Dual) -> Evidence:
    amplitude = best_amplitude(dual, len(y), hyper)
    log_determinant = 2 * np.log(dual.L.diagonal()).sum() - len(dual.support) * math.log(hyper.nugget)
    Z = 2 * hyper.epsilon + math.sqrt(2 * math.pi * amplitude * hyper.nugget)
    value = dual.misfit / (2 * amplitude) + log_determinant / 2 + len(y) * math.log(Z)
    return Evidence(hyper, z, A, dual, amplitude, value)


def best_amplitude(dual: Dual, n: int, hyper: Hyperparameters) -> float:
    """∂F/∂a = 0 is the cubic s³ = p·s + q in s = √a. Newton's method descends to its one positive root."""
    p = max(dual.misfit / n, _LEAST_AMPLITUDE)
    q = 2 * hyper.epsilon * p / math.sqrt(2 * math.pi * hyper.nugget)
    s = math.sqrt(p) + q ** (1 / 3)
    for _ in range(8 if q else 0):
        s -= (s**3 - p * s - q) / (3 * s**2 - p)
    return s**2
