"""The dual of ε-insensitive regression: minimise ½ βᵀAβ − yᵀβ + ε‖β‖₁, with A = K + I/C.

An active-set method. It keeps the Cholesky factor of A on the support set, and a point that enters or leaves
the set costs O(n²). Every step lowers the objective, so it cannot cycle however ill-conditioned A is.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from core.arrays import Array, Indices
from core.compiled import compiled, dot


@dataclass(frozen=True, eq=False)
class Dual:
    support: Indices  # (m,) the points with β ≠ 0, in the order of the factor
    beta: Array  # (m,)
    L: Array  # (m, m) lower Cholesky factor of A on the support set

    @cached_property
    def misfit(self) -> float:
        """βᵀAβ."""
        whitened = self.beta @ self.L
        return float(whitened @ whitened)


def factorise(A: Array) -> Array:
    """The lower Cholesky factor, in row order. LAPACK reads the transposes without a copy."""
    U, failed = dpotrf(A.T)
    if failed:
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
    return U.T


def solve_dual(A: Array, y: Array, epsilon: float) -> Dual:
    """Start from the solution for ε = 0, where every point is a support vector."""
    L = factorise(A)
    start = Dual(np.arange(len(y)), dpotrs(L.T, y)[0], L)
    return start if epsilon == 0 else resume_dual(A, y, epsilon, start)


def resume_dual(A: Array, y: Array, epsilon: float, start: Dual) -> Dual:
    """Solve for the first len(y) points of `A`, from the solution for some of them."""
    n, m = len(y), len(start.support)
    support, beta, L = np.zeros(n, np.int64), np.zeros(n), np.zeros((n, n))
    support[:m], beta[:m], L[:m, :m] = start.support, start.beta, start.L
    m = _active_set(A, y, epsilon, support, beta, L, m)
    return Dual(support[:m], beta[:m], np.ascontiguousarray(L[:m, :m]))


@compiled
def _active_set(A: Array, y: Array, epsilon: float, support: Indices, beta: Array, L: Array, m: int) -> int:
    """Works in place on the first m entries of `support`, `beta` and `L`, and returns the final m."""
    signs, target = np.sign(beta), np.empty(len(y))
    newcomer = -1
    for _ in range(20 * len(y) + 20):  # rounding alone could keep it going
        for i in range(m):
            target[i] = y[support[i]] - epsilon * signs[i]
        _forward_substitute(L, target, m)
        _back_substitute(L, target, m)

        step, leaving = 1.0, -1
        for i in range(m):
            if target[i] * signs[i] <= 0:
                reach = beta[i] / (beta[i] - target[i]) if beta[i] != 0 else 0.0
                if reach <= step:
                    step, leaving = reach, i
        for i in range(m):
            beta[i] = target[i] if leaving < 0 else beta[i] + step * (target[i] - beta[i])

        if leaving >= 0:
            stalled = step == 0 and support[leaving] == newcomer
            _remove(L, m, leaving)
            m -= 1
            for i in range(leaving, m):
                support[i], beta[i], signs[i] = support[i + 1], beta[i + 1], signs[i + 1]
            if stalled:  # the worst violation was rounding error
                break
            continue

        newcomer, residual = _worst_outsider(A, y, support, beta, m)
        if abs(residual) <= epsilon:
            break
        _append(L, m, A[newcomer], support, newcomer)
        support[m], beta[m], signs[m] = newcomer, 0.0, np.sign(residual)
        m += 1
    return m


@compiled
def _worst_outsider(A: Array, y: Array, support: Indices, beta: Array, m: int) -> tuple[int, float]:
    """The point outside the support set with the largest residual, and that residual."""
    dense, outside = np.zeros(len(y)), np.ones(len(y), np.bool_)
    for i in range(m):
        dense[support[i]], outside[support[i]] = beta[i], False
    worst, largest = -1, 0.0
    for i in range(len(y)):
        if outside[i]:
            residual = y[i] - dot(dense, A[i])
            if abs(residual) > abs(largest):
                worst, largest = i, residual
    return worst, largest


@compiled
def _append(L: Array, m: int, column: Array, support: Indices, point: int) -> None:
    row = L[m]
    for i in range(m):
        row[i] = column[support[i]]
    _forward_substitute(L, row, m)
    row[m] = math.sqrt(max(column[point] - dot(row[:m], row), 1e-16 * column[point]))


@compiled
def _remove(L: Array, m: int, index: int) -> None:
    """Drop a row, and restore the triangle by Givens rotations, applied row by row."""
    cosines, sines = np.empty(m), np.empty(m)
    for i in range(index, m - 1):
        old, new = L[i + 1], L[i]
        for j in range(index):
            new[j] = old[j]
        carried = old[index]
        for j in range(index, i):
            new[j] = cosines[j] * carried + sines[j] * old[j + 1]
            carried = cosines[j] * old[j + 1] - sines[j] * carried
        new[i] = math.sqrt(carried**2 + old[i + 1] ** 2)
        cosines[i], sines[i] = carried / new[i], old[i + 1] / new[i]


@compiled
def _forward_substitute(L: Array, values: Array, m: int) -> None:
    for i in range(m):
        values[i] = (values[i] - dot(L[i, :i], values)) / L[i, i]


@compiled
def _back_substitute(L: Array, values: Array, m: int) -> None:
    for i in range(m - 1, -1, -1):
        row = L[i]
        values[i] = solved = values[i] / row[i]
        for j in range(i):
            values[j] -= solved * row[j]
