"""What is known at each candidate point, kept up to date as points are taken."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.blas import dtrsm
from scipy.spatial.distance import cdist

from core.arrays import Array, Indices
from core.randomness import systematic
from core.surrogate.interface import Prior

_LEAST_NUGGET = 2e-12
"""Pending points may coincide, and there may be far more of them than the nugget was tuned for."""
_BLOCK = 128
_SHORTLIST = 512


@dataclass(frozen=True, eq=False)
class Coverage:
    """The m candidates, given some taken points."""

    taken: Array  # (n, d)
    variance: Array  # (m,) on the prior's scale
    nearest: Indices  # (m,) into `taken`
    distance: Array  # (m,) to the nearest


class Conditioner:
    """Conditions a prior on taken points, whose values it does not need: O(nm) for each point.

    The coverages that it gives share its Cholesky rows. Extending one spoils those that extended it before.
    """

    def __init__(self, prior: Prior, candidates: Array) -> None:
        self._prior, self._candidates = prior, candidates
        m = len(candidates)
        self._L, self._rows = np.zeros((0, 0)), np.empty((0, m))
        self.empty = Coverage(candidates[:0], prior.variance(candidates), np.zeros(m, int), np.full(m, np.inf))

    def take(self, coverage: Coverage, points: Array) -> Coverage:
        self._reserve(len(coverage.taken) + len(points))
        for start in range(0, len(points), _BLOCK):
            coverage = self._take_block(coverage, points[start : start + _BLOCK])
        return coverage

    def _take_block(self, coverage: Coverage, points: Array) -> Coverage:
        n, stop, prior = len(coverage.taken), len(coverage.taken) + len(points), self._prior
        known = prior.covariance(coverage.taken, points)
        W = solve_triangular(self._L[:n, :n], known, lower=True, check_finite=False).T
        schur = prior.covariance(points, points) - W @ W.T
        schur.flat[:: len(points) + 1] += np.maximum(prior.nugget, _LEAST_NUGGET * prior.variance(points))
        corner = cholesky(schur, lower=True, check_finite=False)
        rows = prior.covariance(points, self._candidates)
        rows -= W @ self._rows[:n]
        rows = dtrsm(1.0, corner, rows.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
        self._L[n:stop, :n], self._L[n:stop, n:stop], self._rows[n:stop] = W, corner, rows

        distances = cdist(points, self._candidates)
        closest, to_closest = distances.argmin(axis=0) if len(points) > 1 else 0, distances.min(axis=0)
        nearest = np.where(to_closest < coverage.distance, n + closest, coverage.nearest)
        distance = np.minimum(to_closest, coverage.distance)
        variance = np.maximum(coverage.variance - np.einsum("ij,ij->j", rows, rows), 0)
        return Coverage(np.vstack([coverage.taken, points]), variance, nearest, distance)

    def reduction(self, coverage: Coverage, weights: Array) -> Array:
        """By how much a run at each candidate would lower `weights @ variance`. It is 0 off a shortlist.

        The shortlist is drawn in proportion to the weighted variance, and also serves to estimate the sum.
        """
        share, scores = weights * coverage.variance, np.zeros(len(weights))
        if not share.any():
            return scores
        share = share / share.sum()
        # Some are drawn by their variance alone: the best place for a run may itself carry little weight.
        chance = 0.75 * share + 0.25 * coverage.variance / coverage.variance.sum()
        listed, stands_for = systematic(chance, _SHORTLIST)
        points, rows = self._candidates[listed], self._rows[: len(coverage.taken)].take(listed, axis=1)
        squared = np.square(self._prior.covariance(points, points) - rows.T @ rows)
        np.fill_diagonal(squared, 0)
        variance = coverage.variance[listed]
        gained = squared @ (weights[listed] * stands_for) + weights[listed] * variance**2
        scores[listed] = gained / (variance + max(self._prior.nugget, _LEAST_NUGGET))
        return scores

    def _reserve(self, count: int) -> None:
        if (held := len(self._L)) < count:
            capacity = int(1.2 * count) + 16
            L, rows = np.zeros((capacity, capacity)), np.empty((capacity, len(self._candidates)))
            L[:held, :held], rows[:held] = self._L, self._rows
            self._L, self._rows = L, rows
