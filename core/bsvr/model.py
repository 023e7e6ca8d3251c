"""A fitted BSVR: prediction (the paper's eqs. 9 and 10), leave-one-out errors and posterior draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.linalg.lapack import dtrtri

from core.arrays import Array, Plain, in_blocks
from core.bsvr.dual import Dual, factorise, resume_dual, solve_dual
from core.bsvr.evidence import best_amplitude
from core.bsvr.hyperparameters import Hyperparameters
from core.surrogate.scaling import Scaling

_DRAW_RANK = 256


@dataclass(frozen=True, eq=False)
class Bsvr:
    prior: Hyperparameters
    z: Array  # (n, d)
    y: Array  # (n,)
    A: Array  # (n, n) R + ηI
    dual: Dual

    expansion = None

    @classmethod
    def fit(cls, hyper: Hyperparameters, z: Array, y: Array) -> Self:
        A = hyper.gram(z)
        return cls(hyper, z, y, A, solve_dual(A, y, hyper.epsilon))

    def extended(self, z: Array, y: Array) -> "Bsvr":
        """One Cholesky update for each run that enters or leaves the support set."""
        known, dual = len(self.y), self.dual
        z, y = np.vstack([self.z, z]), np.append(self.y, y)
        A = np.empty((len(y), len(y)))
        A[:known, :known] = self.A
        A[known:] = self.prior.covariance(z[known:], z)
        A[:known, known:] = A[known:, :known].T
        for n in range(known, len(y)):
            A[n, n] += self.prior.nugget
            dual = resume_dual(A, y[: n + 1], self.prior.epsilon, dual)
        return Bsvr(self.prior, z, y, A, dual)

    @cached_property
    def amplitude(self) -> float:
        return best_amplitude(self.dual, len(self.y), self.prior)

    @cached_property
    def held_out_residuals(self) -> Array:
        """Exact if no other point enters or leaves the support set when one is left out."""
        S, beta = self.dual.support, self.dual.beta
        residuals = self.y - self.predict(self.z)
        if len(S):
            inverse_diagonal = np.sum(dtrtri(self.dual.L.T, lower=False)[0] ** 2, axis=1)
            residuals[S] = beta / inverse_diagonal + self.prior.epsilon * np.sign(beta)
        return residuals

    @property
    def cost(self) -> int:
        return len(self.dual.support) * (12 + self.z.shape[1]) // 8

    def predict(self, z: Array) -> Array:
        return self.prior.kernel.weighted_sum(z, self.z[self.dual.support], self.dual.beta)

    def variance(self, z: Array) -> Array:
        explained = in_blocks(lambda block: np.sum(self._whitened(block) ** 2, axis=0), z, len(self.y))
        return self.amplitude * np.maximum(1 - explained, 0)

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """A Nyström factor of the posterior covariance, with each point scaled back up to its variance."""
        V = self._whitened(z)
        variance = np.maximum(1 - np.sum(V**2, axis=0), 1e-16)
        chance = np.sqrt(variance)
        pivots = rng.choice(len(z), min(_DRAW_RANK, len(z)), replace=False, p=chance / chance.sum())
        cross = self.prior.covariance(z[pivots], z) - V[:, pivots].T @ V
        values, vectors = eigh(cross[:, pivots])
        # A negative eigenvalue shows the size of the rounding error.
        floor = max(-10 * values[0], 1e-9 * values[-1], 1e-16)
        factor = (vectors / np.sqrt(np.maximum(values, floor))).T @ cross
        factor *= np.sqrt(self.amplitude * variance / np.maximum(np.sum(factor**2, axis=0), 1e-200))
        return rng.standard_normal((count, len(pivots))) @ factor

    def _whitened(self, z: Array) -> Array:
        """L⁻¹ k_S(z), shape (support vectors, m)."""
        k = self.prior.covariance(z, self.z[self.dual.support]).T
        return solve_triangular(self.dual.L.T, k, trans="T", overwrite_b=True, check_finite=False)

    def describe(self, scaling: Scaling) -> Plain:
        return {
            "kind": "bsvr",
            "kernel": "gaussian",
            "support_vectors": len(self.dual.support),
            "hyperparameters": {
                "C": 1 / (self.amplitude * self.prior.nugget),
                "epsilon": self.prior.epsilon,
                "theta": self.prior.kernel.theta.tolist(),
                "warp": self.prior.kernel.warp.tolist(),
                "amplitude": self.amplitude,
            },
        }

    def saved(self) -> Plain:
        """Without the matrices, which are n times larger and quick to form again."""
        return {**self.prior.saved(), "support": self.dual.support, "beta": self.dual.beta}

    @classmethod
    def load(cls, z: Array, y: Array, saved: Plain) -> Self:
        hyper = Hyperparameters.load(saved)
        A, S = hyper.gram(z), np.array(saved["support"], np.int64)
        return cls(hyper, z, y, A, Dual(S, np.array(saved["beta"]), factorise(A[np.ix_(S, S)])))
