"""A kernel model of more runs than an exact fit can take. Its kernels sit at some of the runs, and all are fitted.

This is the deterministic training conditional, with no tube. It takes time
n·m² and memory m², for m centres.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from core.arrays import Array, Indices, Plain, in_blocks
from core.bsvr.draws import draws
from core.bsvr.dual import factorise
from core.bsvr.factors import kept
from core.bsvr.hyperparameters import Hyperparameters, least_nugget
from core.surrogate.scaling import Scaling

_BLOCK = 1024
_CANDIDATES = 8000
_PIVOTS_AT_ONCE = 200
_TRIALS = 16


@dataclass(frozen=True, eq=False)
class Inducing:
    prior: Hyperparameters  # its nugget also covers what the centres cannot represent
    z: Array  # (n, d)
    y: Array  # (n,)
    centres: Indices  # (m,) into the runs
    beta: Array  # (m,)
    scale: float  # the kernel's amplitude
    noise: float  # the variance of a run's noise

    expansion = None

    @classmethod
    def fit(cls, hyper: Hyperparameters, noise: float, z: Array, y: Array, most_centres: int) -> Self:
        """`hyper` and `noise` were tuned on some of the runs. The nugget is chosen anew, by evidence."""
        centres = _centres(hyper, z, most_centres)
        blank = cls(hyper, z, y, centres, np.zeros(len(centres)), 1.0, noise)
        L, gram, projection = blank._normal_equations()
        nuggets = np.geomspace(max(hyper.nugget / 10, 1e-15 * gram.trace()), 10 * hyper.nugget + 0.1, _TRIALS)
        weights, log_determinants = np.empty((len(centres), len(nuggets))), np.empty(len(nuggets))
        for trial, nugget in enumerate(nuggets):
            root = factorise(_ridged(gram, nugget))
            weights[:, trial] = cho_solve((root.T, False), projection, check_finite=False)
            log_determinants[trial] = 2 * np.log(root.diagonal()).sum()
        betas = solve_triangular(L.T, weights, check_finite=False)
        predicted = in_blocks(lambda block: hyper.covariance(block, z[centres]) @ betas, z, len(centres))
        misfits = np.sum((y[:, None] - predicted) ** 2, axis=0) / nuggets + np.sum(weights**2, axis=0)
        best = int(np.argmin(len(y) * np.log(misfits) + log_determinants + (len(y) - len(centres)) * np.log(nuggets)))
        scale, nugget = float(misfits[best] / len(y)), float(nuggets[best])
        beta = np.ascontiguousarray(betas[:, best])
        model = cls(replace(hyper, nugget=nugget), z, y, centres, beta, scale, min(noise, scale * nugget))
        kept(model, lambda: np.stack([L, factorise(_ridged(gram, nugget))]))
        return model

    def _normal_equations(self) -> tuple[Array, Array, Array]:
        """The centres' Cholesky factor L, then VVᵀ and Vy for the features V = L⁻¹k(runs)."""
        at = self.z[self.centres]
        L = factorise(replace(self.prior, nugget=least_nugget(len(at))).gram(at))
        gram, projection = np.zeros_like(L), np.zeros(len(L))
        for block in self._blocks():
            V = _solved(L, self.prior.covariance(self.z[block], at).T)
            gram += V @ V.T
            projection += V @ self.y[block]
        return L, gram, projection

    def _blocks(self) -> Iterator[slice]:
        return (slice(start, start + _BLOCK) for start in range(0, len(self.y), _BLOCK))

    def _features(self, z: Array) -> tuple[Array, Array]:
        """V, and U such that the posterior covariance is k − VᵀV + UᵀU. Each has shape (m, points)."""

        def factors() -> Array:
            L, gram, _ = self._normal_equations()
            return np.stack([L, factorise(_ridged(gram, self.prior.nugget))])

        L, root = kept(self, factors)
        V = _solved(L, self.prior.covariance(z, self.z[self.centres]).T)
        return V, np.sqrt(self.prior.nugget) * _solved(root, V)

    def _variances(self, z: Array) -> Array:
        """Columns: what the centres cannot represent, and what the runs leave open of the rest."""
        V, U = self._features(z)
        return np.column_stack([self.prior.variance_left(z, V), np.sum(U**2, axis=0)])

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        beyond, left_open = np.vstack([self._variances(self.z[block]) for block in self._blocks()]).T
        free = np.maximum(1 - left_open / self.prior.nugget, 1e-4)  # one less the leverage
        return (self.y - self.predict(self.z)) / free, self.scale * (beyond + left_open / free) + self.noise

    @property
    def held_out_residuals(self) -> Array:
        return self._held_out[0]

    @property
    def held_out_variances(self) -> Array:
        return self._held_out[1]

    def amplitude(self, z: Array) -> Array:
        return np.full(len(z), self.scale)

    def noise_variance(self, z: Array) -> Array:
        return np.full(len(z), self.noise)

    @property
    def cost(self) -> int:
        return int(len(self.centres) * self.prior.kernel.cost)

    def predict(self, z: Array) -> Array:
        return self.prior.kernel.weighted_sum(z, self.z[self.centres], self.beta)

    def variance(self, z: Array) -> Array:
        return self.scale * in_blocks(self._variances, z, len(self.centres) // 4).sum(axis=1)

    def deviations(self, z: Array, count: int, rng: np.random.Generator) -> Array:
        V, U = self._features(z)
        rest = draws(self.prior, z, V, count, rng)
        return np.sqrt(self.scale) * (rest + rng.standard_normal((count, len(U))) @ U)

    def extended(self, z: Array, y: Array) -> "Inducing":
        return Inducing.fit(self.prior, self.noise, np.vstack([self.z, z]), np.append(self.y, y), len(self.centres))

    def describe(self, scaling: Scaling) -> Plain:
        tuned = {"amplitude": self.scale, "nugget": self.prior.nugget} | self.prior.kernel.described()
        kernel = self.prior.kernel.name
        return {"kind": "bsvr", "kernel": kernel, "inducing_points": len(self.centres), "hyperparameters": tuned}

    def saved(self) -> Plain:
        fitted = {"centres": self.centres, "beta": self.beta, "scale": self.scale, "noise": self.noise}
        return self.prior.saved() | fitted | {"held_out": np.array(self._held_out)}

    @classmethod
    def load(cls, z: Array, y: Array, saved: Plain) -> Self:
        centres, beta = np.array(saved["centres"], np.int64), np.array(saved["beta"])
        model = cls(Hyperparameters.load(saved), z, y, centres, beta, saved["scale"], saved["noise"])
        vars(model)["_held_out"] = tuple(np.array(saved["held_out"]))  # they take a pass over all the runs
        return model


def _centres(hyper: Hyperparameters, z: Array, most: int) -> Indices:
    """Randomly pivoted Cholesky: each is drawn by the variance that those before it leave."""
    rng = np.random.default_rng(0)
    candidates = rng.permutation(len(z))[:_CANDIDATES]
    points, chosen = z[candidates], np.empty(0, np.int64)
    rows, left = np.empty((most, len(points))), hyper.variance(points)
    floor = max(100 * least_nugget(most), 1e-4 * hyper.nugget) * float(np.median(left))
    while len(chosen) < most and (open_ := int(np.count_nonzero(left > floor))):
        count, chance, known = (
            min(_PIVOTS_AT_ONCE, most - len(chosen), open_),
            left * (left > floor),
            rows[: len(chosen)],
        )
        drawn = rng.choice(len(points), count, replace=False, p=chance / chance.sum())
        residual = hyper.covariance(points[drawn], points) - known[:, drawn].T @ known
        U, order, rank, _ = dpstrf(residual[:, drawn], tol=floor)
        new = rows[len(chosen) : len(chosen) + rank] = _solved(np.triu(U[:rank, :rank]).T, residual[order[:rank] - 1])
        chosen, left = np.append(chosen, drawn[order[:rank] - 1]), left - np.sum(new**2, axis=0)
        left[drawn] = 0
    return candidates[chosen]


def _ridged(gram: Array, nugget: float) -> Array:
    return gram + np.diag(nugget + 1e-14 * gram.diagonal())


def _solved(L: Array, right: Array) -> Array:
    return solve_triangular(L.T, right, trans="T", check_finite=False)
