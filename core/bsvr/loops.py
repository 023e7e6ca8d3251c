"""The kernels' inner loops. Points of the second set lie along rows, so that the loops vectorise over them."""

import math

import numpy as np

from core.arrays import Array
from core.compiled import compiled, compiled_sum, dot

GAUSSIAN, MATERN52, MATERN32, MATERN12 = range(4)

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
def _add_squared_gaps(row: Array, coordinate: float, others: Array, weight: float) -> None:
    for j in range(len(row)):
        gap = coordinate - others[j]
        row[j] += weight * gap * gap


@compiled
def _squared_distances(row: Array, point: Array, columns: Array, theta: Array) -> None:
    row[:] = 0.0
    for axis in range(len(point)):
        _add_squared_gaps(row, point[axis], columns[axis], theta[axis])


@compiled
def _fine_structure(row: Array, coordinate: float, others: Array, rate: float) -> None:
    row[:] = 0.0
    _add_squared_gaps(row, coordinate, others, rate)
    _negative_exp(row)


@compiled
def _fill_row(row: Array, spare: Array, point: Array, columns: Array, profile: int, scales: Array) -> None:
    """`scales` has the rows θ, r and t. `spare` is as long as `row`."""
    _squared_distances(row, point, columns, scales[0])
    if profile == GAUSSIAN:
        _negative_exp(row)
    else:
        linear, square = 0.0 if profile == MATERN12 else 1.0, 1 / 3 if profile == MATERN52 else 0.0
        for j in range(len(row)):
            row[j] = u = math.sqrt(min(5 * row[j], _LARGEST_EXPONENT**2))
            spare[j] = 1 + linear * u + square * u * u
        _negative_exp(row)
        for j in range(len(row)):
            row[j] *= spare[j]
    for axis in range(len(point)):
        share = scales[1, axis]
        if share > 0:
            _fine_structure(spare, point[axis], columns[axis], scales[2, axis])
            for j in range(len(row)):
                row[j] *= 1 + share * (spare[j] - 1)


@compiled
def cross_matrix(points: Array, columns: Array, profile: int, scales: Array) -> Array:
    out, spare = np.empty((len(points), columns.shape[1])), np.empty(columns.shape[1])
    for i in range(len(points)):
        _fill_row(out[i], spare, points[i], columns, profile, scales)
    return out


@compiled
def gram_matrix(points: Array, columns: Array, profile: int, scales: Array) -> Array:
    n = len(points)
    out, spare = np.empty((n, n)), np.empty(n)
    for i in range(n):
        stop = min(i // 8 * 8 + 8, n)  # whole vectors
        _fill_row(out[i, :stop], spare[:stop], points[i], columns, profile, scales)
    for start in range(0, n, 32):
        for i in range(start, n):
            for j in range(start, min(start + 32, i)):
                out[j, i] = out[i, j]
    return out


@compiled
def weighted_sum(points: Array, columns: Array, profile: int, scales: Array, weights: Array) -> Array:
    out, row, spare = np.empty(len(points)), np.empty(len(weights)), np.empty(len(weights))
    for i in range(len(points)):
        _fill_row(row, spare, points[i], columns, profile, scales)
        out[i] = dot(row, weights)
    return out


@compiled
def half_gradient(points: Array, columns: Array, profile: int, scales: Array, slopes: Array, weighted: Array) -> Array:
    """Σ_{j<i} `weighted`_ij ∂ln k_ij by θ, r, t and the warp, shape (4, d). `slopes` is ∂`columns`/∂warp."""
    n, d = points.shape
    out, radial, spare = np.zeros((4, d)), np.empty(n), np.empty(n)
    for i in range(1, n):
        row, pull = weighted[i, :i], radial[:i]  # `pull` becomes the weight times ∂ln k/∂(Σ θΔ²)
        if profile == GAUSSIAN:
            for j in range(i):
                pull[j] = -row[j]
        elif profile == MATERN12:
            _squared_distances(pull, points[i], columns, scales[0])
            for j in range(i):
                pull[j] = -2.5 * row[j] / math.sqrt(5 * pull[j] + 1e-200)
        else:
            _squared_distances(pull, points[i], columns, scales[0])
            for j in range(i):
                u = math.sqrt(5 * pull[j])
                pull[j] = -2.5 * row[j] * ((1 + u) / (3 + 3 * u + u * u) if profile == MATERN52 else 1 / (1 + u))
        for axis in range(d):
            theta, share, rate = scales[0, axis], scales[1, axis], scales[2, axis]
            by_theta, by_warp = _gap_sums(pull, columns[axis], slopes[axis], i)
            out[0, axis] += by_theta
            out[3, axis] += theta * by_warp
            if share > 0:
                _fine_structure(spare[:i], points[i, axis], columns[axis], rate)
                out[1, axis] += _fine_pull(spare[:i], row, share)
                by_rate, by_warp = _gap_sums(spare[:i], columns[axis], slopes[axis], i)
                out[2, axis] += by_rate
                out[3, axis] += rate * by_warp
    return out


@compiled_sum
def _gap_sums(pull: Array, values: Array, slopes: Array, i: int) -> tuple[float, float]:
    """Σ pull·Δ², and its derivative by the warp."""
    squares, moved = 0.0, 0.0
    for j in range(len(pull)):
        pulled = pull[j] * (values[i] - values[j])
        squares += pulled * (values[i] - values[j])
        moved += pulled * (slopes[i] - slopes[j])
    return squares, 2 * moved


@compiled_sum
def _fine_pull(fine: Array, weights: Array, share: float) -> float:
    """Gives the derivative by r, and turns `fine` into the weight times ∂ln k/∂(tΔ²)."""
    total = 0.0
    for j in range(len(fine)):
        scaled = weights[j] / (1 + share * (fine[j] - 1))
        total += scaled * (fine[j] - 1)
        fine[j] *= -share * scaled
    return total
