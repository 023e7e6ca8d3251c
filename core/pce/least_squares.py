"""Least squares on a set of terms, with the leave-one-out error that decides how many to keep."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtri

from core.arrays import Array, Indices
from core.compiled import compiled_sum, dot

MOST_TERMS = 1000
EXACT = 1e-26
"""A mean squared error of standardised values that is rounding alone."""


class Selection(NamedTuple):
    terms: Indices  # rows of the design, the constant first
    ridge: Array  # each term's penalty: 0 for plain least squares


@dataclass(frozen=True, eq=False)
class LinearFit:
    coefficients: Array  # (k,)
    root: Array  # (k, k) with root·rootᵀ = (ΨΨᵀ + ridge)⁻¹
    held_out_residuals: Array  # (n,) leave-one-out, with the terms fixed

    @property
    def corrected_error(self) -> float:
        k, n = len(self.coefficients), len(self.held_out_residuals)
        return _corrected(float(np.mean(self.held_out_residuals**2)), n, k, float(np.sum(self.root**2)))


def fit_terms(design: Array, y: Array, ridge: Array) -> LinearFit:
    """`design` has shape (k, n)."""
    n = len(y)
    # The floor keeps terms that coincide on these runs from making R singular.
    penalty = np.diag(np.sqrt(ridge + 1e-28 * np.einsum("ij,ij->i", design, design) + 1e-100))
    Q, R = qr(np.hstack([design, penalty]).T, mode="economic", overwrite_a=True, check_finite=False)
    root, projection = dtrtri(R)[0], y @ Q[:n]
    leverage = np.einsum("ij,ij->i", Q[:n], Q[:n])
    return LinearFit(root @ projection, root, (y - Q[:n] @ projection) / np.maximum(1 - leverage, 1e-10))


class GrowingFit:
    """Least squares on terms added one at a time, in O(nk) each, which remembers the best size."""

    def __init__(self, design: Array, y: Array) -> None:
        self._design, n = design, len(y)
        self._most = min(len(design), max(n - 2, 1), MOST_TERMS)
        self._Q, self._inverse = np.empty((self._most, n)), np.zeros((self._most, self._most))
        # The error may rise for a long way before it falls. On a small design, looking costs nothing.
        self._patience = max(15, 300_000 // design.size)
        self._leverage, self._trace = np.zeros(n), 0.0
        self._best_error, self._best_size = math.inf, 1
        self.residual = y.copy()
        self.terms: list[int] = []
        self.add(0)

    def add(self, term: int) -> bool:
        """False if the term lies in the span of the others, and is left out."""
        k = len(self.terms)
        error, trace = _append(self._Q, self._inverse, k, self._design[term], self.residual, self._leverage)
        if trace == 0:
            return False
        self.terms.append(term)
        self._trace += trace
        self._error = _corrected(error, len(self.residual), k + 1, self._trace)
        if self._error < self._best_error:
            self._best_error, self._best_size = self._error, k + 1
        return True

    @property
    def worth_growing(self) -> bool:
        size = len(self.terms)
        hopeless = size > self._best_size + self._patience and self._error > 1.5 * self._best_error
        return size < self._most and self._best_error > EXACT and not hopeless

    def best(self) -> Selection:
        return Selection(np.array(self.terms[: self._best_size]), np.zeros(self._best_size))


def _corrected(leave_one_out: float, n: int, k: int, inverse_gram_trace: float) -> float:
    """The paper's eq. 8 times the usual small-sample factor, which sees terms that are large away from the runs."""
    return leave_one_out * n / max(n - k, 0.5) * (1 + inverse_gram_trace)


@compiled_sum
def _append(Q: Array, inverse: Array, k: int, column: Array, residual: Array, leverage: Array) -> tuple[float, float]:
    """One step of Gram-Schmidt. Row j of `inverse` is column j of R⁻¹.

    Gives the leave-one-out error, and the growth of tr (ΨΨᵀ)⁻¹, which is 0 for a dependent column.
    """
    q, new, n = Q[k], inverse[k], len(column)
    for i in range(n):
        q[i] = column[i]
    new[:] = 0.0
    new[k] = 1.0
    length = math.sqrt(dot(column, column))
    for repeat in range(2):
        if repeat and dot(q, q) > length**2 / 10:  # so little cancelled that one pass was accurate
            break
        for j in range(k):
            other = Q[j]
            overlap = dot(other, q)
            for i in range(n):
                q[i] -= overlap * other[i]
            for i in range(j + 1):
                new[i] -= overlap * inverse[j, i]
    norm = math.sqrt(dot(q, q))
    if norm <= 1e-8 * length:
        return 0.0, 0.0
    for i in range(k + 1):
        new[i] /= norm
    along, error = dot(q, residual) / norm, 0.0
    for i in range(n):
        q[i] /= norm
        residual[i] -= along * q[i]
        leverage[i] += q[i] * q[i]
        error += (residual[i] / max(1 - leverage[i], 1e-10)) ** 2
    return error / n, dot(new, new)
