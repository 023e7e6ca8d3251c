"""A fitted BSVR: prediction (the paper's eqs. 9 and 10), leave-one-out errors and posterior draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dtrtri

from core.arrays import Array, Indices, Plain, distinct_points, in_blocks
from core.bsvr.draws import draws
from core.bsvr.dual import Dual, factorise, resume_dual, solve_dual
from core.bsvr.evidence import best_amplitude
from core.bsvr.factors import kept
from core.bsvr.hyperparameters import Hyperparameters
from core.surrogate.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Bsvr:
    prior: Hyperparameters
    z: Array  # (n, d)
    y: Array  # (n,)
    support: Indices  # (m,)
    beta: Array  # (m,)
    growing: tuple[Array, Dual] | None = None  # R + ηI and the solution, held by a model that runs are added to

    expansion = None

    @classmethod
    def fit(cls, hyper: Hyperparameters, z: Array, y: Array) -> Self:
        return cls.solved(hyper, z, y, solve_dual(hyper.gram(z), y, hyper.epsilon))

    @classmethod
    def solved(cls, hyper: Hyperparameters, z: Array, y: Array, dual: Dual) -> Self:
        kept(model := cls(hyper, z, y, dual.support, dual.beta), lambda: dual.L)
        return model

    @property
    def dual(self) -> Dual:
        if self.growing:
            return self.growing[1]
        return Dual(self.support, self.beta, kept(self, lambda: factorise(self.prior.gram(self.z[self.support]))))

    def extended(self, z: Array, y: Array) -> "Bsvr":
        """One Cholesky update for each run that enters or leaves the support set."""
        known, dual = len(self.y), self.dual
        z, y = np.vstack([self.z, z]), np.append(self.y, y)
        A = np.empty((len(y), len(y)))
        A[:known, :known] = self.growing[0] if self.growing else self.prior.gram(self.z)
        A[known:] = self.prior.covariance(z[known:], z)
        A[:known, known:] = A[known:, :known].T
        A.flat[known * (len(y) + 1) :: len(y) + 1] += self.prior.nuggets(z[known:])
        for n in range(known, len(y)):
            dual = resume_dual(A, y[: n + 1], self.prior.epsilon, dual)
        return Bsvr(self.prior, z, y, dual.support, dual.beta, (A, dual))

    @cached_property
    def _amplitude(self) -> float:
        return best_amplitude(self.dual, len(self.y), self.prior)

    def amplitude(self, z: Array) -> Array:
        return np.full(len(z), self._amplitude)

    def noise_variance(self, z: Array) -> Array:
        """The variance of the loss's density: flat within ε, with half a normal distribution on each side."""
        sigma, epsilon = np.sqrt(self._amplitude * self.prior.nugget), self.prior.epsilon
        flanks = np.sqrt(2 * np.pi) * sigma
        second_moment = 2 * epsilon**3 / 3 + flanks * (epsilon**2 + sigma**2) + 4 * epsilon * sigma**2
        return np.full(len(z), second_moment / (2 * epsilon + flanks))

    @property
    def held_out_residuals(self) -> Array:
        return self._held_out[0]

    @property
    def held_out_variances(self) -> Array:
        return self._held_out[1]

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        """Exact if no other point enters or leaves the support set. Repeats of a point are left out together."""
        S, beta, tube = self.support, self.beta, self.prior.epsilon * np.sign(self.beta)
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
        return int(len(self.support) * self.prior.kernel.cost)

    def predict(self, z: Array) -> Array:
        return self.prior.kernel.weighted_sum(z, self.z[self.support], self.beta)

    def variance(self, z: Array) -> Array:
        left = in_blocks(lambda block: self.prior.variance_left(block, self._whitened(block)), z, len(self.y))
        return self._amplitude * left

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        return np.sqrt(self._amplitude) * draws(self.prior, z, self._whitened(z), count, rng)

    def _whitened(self, z: Array) -> Array:
        """L⁻¹ k_S(z), shape (support vectors, m)."""
        k = self.prior.covariance(z, self.z[self.support]).T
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
            "support_vectors": len(self.support),
            "hyperparameters": tuned,
        }

    def saved(self) -> Plain:
        """Without the matrices, which are n times larger and quick to form again."""
        return {**self.prior.saved(), "support": self.support.tolist(), "beta": self.beta.tolist()}

    @classmethod
    def load(cls, z: Array, y: Array, saved: Plain) -> Self:
        """From `saved`, or from hyperparameters alone."""
        hyper = Hyperparameters.load(saved)
        if "support" not in saved:
            return cls.fit(hyper, z, y)
        return cls(hyper, z, y, np.array(saved["support"], np.int64), np.array(saved["beta"]))


def _repeats(z: Array) -> list[Indices]:
    """The rows of each point that occurs more than once."""
    if len(np.unique(z @ np.sqrt(np.arange(2.0, z.shape[1] + 2)))) == len(z):  # the usual case, found quickly
        return []
    group, counts = distinct_points(z)
    return [np.flatnonzero(group == index) for index in np.flatnonzero(counts > 1)]
