"""The Gaussian kernel exp(−Σ θ_l Δ_l²) (the paper's eq. 3), in fused loops."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from core.arrays import Array
from core.compiled import compiled, compiled_sum

_LARGEST_WARP = 30.0


@dataclass(frozen=True, eq=False)
class GaussianKernel:
    """Δ is taken between the warped coordinates (exp(a·z) − 1)/a, which are z itself where a = 0."""

    theta: Array  # (d,)
    warp: Array  # (d,) the a

    def matrix(self, a: Array, b: Array) -> Array:
        """k(a_i, b_j), shape (len(a), len(b))."""
        out = np.empty((len(a), len(b)))
        _fill_matrix(out, *self._scaled(a, b))
        return out

    def weighted_sum(self, a: Array, b: Array, weights: Array) -> Array:
        """`matrix(a, b) @ weights` without the matrix."""
        return _weighted_sum(*self._scaled(a, b), weights)

    def log_gradient(self, z: Array, weighted: Array) -> Array:
        """Σ_ij W_ij ∂K_ij/∂ln θ_l for a symmetric W, shape (d,). Reads the lower triangle of W ∘ K."""
        return -2 * _weighted_squared_gaps(self._scaled(z, z)[1], np.ascontiguousarray(weighted))

    def _scaled(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The loops vectorise over the points of `b`, so those lie along rows."""
        return np.ascontiguousarray(self._coordinates(a)), np.ascontiguousarray(self._coordinates(b).T)

    def _coordinates(self, z: Array) -> Array:
        if self.warp.any():
            z = z * exprel(np.minimum(z * self.warp, _LARGEST_WARP))
        return z * np.sqrt(self.theta)


_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))
_EXPONENT_SHIFT = 2.0**52 + 1023
# exp(−150) is nothing beside rounding, and products of such values stay clear of slow subnormal numbers.
_LARGEST_EXPONENT = 150.0


@compiled
def _negative_exp(values: Array) -> None:
    """v ← exp(−v) to within an ulp or two. The compiler vectorises this, but not the C library's exp."""
    for j in range(len(values)):
        x = -min(values[j], _LARGEST_EXPONENT)
        k = np.floor(x * (1 / math.log(2)) + 0.5)
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        # Estrin's scheme: the terms do not wait on each other as in Horner's.
        c, r2 = _TAYLOR, r * r
        r4 = r2 * r2
        low = c[2] + c[3] * r + (c[4] + c[5] * r) * r2
        middle = c[6] + c[7] * r + (c[8] + c[9] * r) * r2
        high = c[10] + c[11] * r + (c[12] + c[13] * r) * r2
        series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)))
        bits = np.float64(k + _EXPONENT_SHIFT).view(np.int64)
        values[j] = series * np.int64(bits << 52).view(np.float64)


@compiled
def _fill_row(row: Array, point: Array, columns: Array) -> None:
    row[:] = 0.0
    for axis in range(len(point)):
        coordinate, others = point[axis], columns[axis]
        for j in range(len(row)):
            gap = coordinate - others[j]
            row[j] += gap * gap
    _negative_exp(row)


@compiled
def _fill_matrix(out: Array, points: Array, columns: Array) -> None:
    for i in range(len(points)):
        _fill_row(out[i], points[i], columns)


@compiled_sum
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled
def _weighted_sum(points: Array, columns: Array, weights: Array) -> Array:
    out, row = np.empty(len(points)), np.empty(len(weights))
    for i in range(len(points)):
        _fill_row(row, points[i], columns)
        out[i] = _dot(row, weights)
    return out


@compiled_sum
def _weighted_squared_gaps(columns: Array, weights: Array) -> Array:
    out = np.zeros(len(columns))
    for i in range(len(weights)):
        row = weights[i]
        for axis in range(len(columns)):
            values, total = columns[axis], 0.0
            for j in range(i):
                gap = values[i] - values[j]
                total += row[j] * gap * gap
            out[axis] += total
    return out
