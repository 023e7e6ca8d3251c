"""A fitted BSVR: prediction (the paper's eqs. 9 and 10), leave-one-out errors and posterior draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.linalg.lapack import dtrtri

from core.arrays import Array, Indices, Plain, in_blocks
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
        A.flat[known * (len(y) + 1) :: len(y) + 1] += self.prior.nuggets(z[known:])
        for n in range(known, len(y)):
            dual = resume_dual(A, y[: n + 1], self.prior.epsilon, dual)
        return Bsvr(self.prior, z, y, A, dual)

    @cached_property
    def _amplitude(self) -> float:
        return best_amplitude(self.dual, len(self.y), self.prior)

    def amplitude(self, z: Array) -> Array:
        return np.full(len(z), self._amplitude)

    def noise_variance(self, z: Array) -> Array:
        return self.amplitude(z) * self.prior.nugget + self.prior.epsilon**2 / 3

    @property
    def held_out_residuals(self) -> Array:
        return self._held_out[0]

    @property
    def held_out_variances(self) -> Array:
        return self._held_out[1]

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        """Exact if no other point enters or leaves the support set. Repeats of a point are left out together."""
        S, beta, tube = self.dual.support, self.dual.beta, self.prior.epsilon * np.sign(self.dual.beta)
        residuals, variances = self.y - self.predict(self.z), self.noise_variance(self.z)
        if not len(S):
            return residuals, variances
        root = dtrtri(self.dual.L.T, lower=False)[0]  # root·rootᵀ = A⁻¹
        inverse_diagonal = np.einsum("ij,ij->i", root, root)
        residuals[S], variances[S] = beta / inverse_diagonal + tube, self._amplitude / inverse_diagonal
        for group in _repeats(self.z):
            if len(places := np.flatnonzero(np.isin(S, group))):
                block = np.linalg.pinv(root[places] @ root[places].T, hermitian=True)
                prediction = self.y[S[places[0]]] - tube[places[0]] - block[0] @ beta[places]
                residuals[group], variances[group] = self.y[group] - prediction, self._amplitude * block[0, 0]
        return residuals, variances

    @property
    def cost(self) -> int:
        return int(len(self.dual.support) * self.prior.kernel.cost)

    def predict(self, z: Array) -> Array:
        return self.prior.kernel.weighted_sum(z, self.z[self.dual.support], self.dual.beta)

    def variance(self, z: Array) -> Array:
        explained = in_blocks(lambda block: np.sum(self._whitened(block) ** 2, axis=0), z, len(self.y))
        return self._amplitude * np.maximum(self.prior.variance(z) - explained, 1e-16)

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        """A Nyström factor of the posterior covariance, with each point scaled back up to its variance."""
        V = self._whitened(z)
        variance = np.maximum(self.prior.variance(z) - np.sum(V**2, axis=0), 1e-16)
        chance = np.sqrt(variance)
        pivots = rng.choice(len(z), min(_DRAW_RANK, len(z)), replace=False, p=chance / chance.sum())
        cross = self.prior.covariance(z[pivots], z) - V[:, pivots].T @ V
        values, vectors = eigh(cross[:, pivots])
        # A negative eigenvalue shows the size of the rounding error.
        floor = max(-10 * values[0], 1e-9 * values[-1], 1e-16)
        factor = (vectors / np.sqrt(np.maximum(values, floor))).T @ cross
        factor *= np.sqrt(self._amplitude * variance / np.maximum(np.sum(factor**2, axis=0), 1e-200))
        return rng.standard_normal((count, len(pivots))) @ factor

    def _whitened(self, z: Array) -> Array:
        """L⁻¹ k_S(z), shape (support vectors, m)."""
        k = self.prior.covariance(z, self.z[self.dual.support]).T
        return solve_triangular(self.dual.L.T, k, trans="T", overwrite_b=True, check_finite=False)

    def describe(self, scaling: Scaling) -> Plain:
        kernel = self.prior.kernel
        tuned = {
            "C": 1 / (self._amplitude * self.prior.nugget),
            "epsilon": self.prior.epsilon,
            "amplitude": self._amplitude,
        }
        tuned |= kernel.described()
        return {
            "kind": "bsvr",
            "kernel": kernel.name,
            "support_vectors": len(self.dual.support),
            "hyperparameters": tuned,
        }

    def saved(self) -> Plain:
        """Without the matrices, which are n times larger and quick to form again."""
        return {**self.prior.saved(), "support": self.dual.support.tolist(), "beta": self.dual.beta.tolist()}

    @classmethod
    def load(cls, z: Array, y: Array, saved: Plain) -> Self:
        """From `saved`, or from hyperparameters alone."""
        hyper = Hyperparameters.load(saved)
        if "support" not in saved:
            return cls.fit(hyper, z, y)
        A, S = hyper.gram(z), np.array(saved["support"], np.int64)
        return cls(hyper, z, y, A, Dual(S, np.array(saved["beta"]), factorise(A[np.ix_(S, S)])))


def _repeats(z: Array) -> list[Indices]:
    """The rows of each point that occurs more than once."""
    if len(np.unique(z @ np.sqrt(np.arange(2.0, z.shape[1] + 2)))) == len(z):  # the usual case, found quickly
        return []
    _, group, counts = np.unique(z, axis=0, return_inverse=True, return_counts=True)
    return [np.flatnonzero(group.ravel() == index) for index in np.flatnonzero(counts > 1)]
