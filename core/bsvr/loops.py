"""The kernels' inner loops. Points of the second set lie along rows, so that the loops vectorise over them."""

import math

import numpy as np

from core.arrays import Array
from core.compiled import compiled, dot, inner, inner_sum

GAUSSIAN, MATERN52, MATERN32, MATERN12 = range(4)
THETA, SHARE, RATE, WARP, TILT, BOWL, CURVATURE = range(7)
"""The rows of a kernel's parameters."""

_BLOCK = 256
_LARGEST_WARP = 30.0
_LEAST_RATIO = 0.01
"""Below this share of its mean, an input's log goes on straight."""
_ENVELOPE_REACH = 4.5
_LEAST_ENVELOPE, _MOST_ENVELOPE = math.exp(-25), math.exp(5)

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))
_EXPONENT_SHIFT = 2.0**52 + 1023
# exp(−150) is nothing beside rounding, and products of such values stay clear of slow subnormal numbers.
_LARGEST_EXPONENT = 150.0


@inner
def _negative_exp(value: float) -> float:
    """exp(−value) to within an ulp or two. The compiler vectorises this, but not the C library's exp."""
    x = -min(value, _LARGEST_EXPONENT)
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
    return series * np.int64(bits << 52).view(np.float64)


@compiled
def _place(z: Array, parameters: Array, slopes: Array | None) -> Array:
    """The warped coordinates, shape (d, n). Any `slopes` get their derivatives by the warp."""
    n, d = z.shape
    columns = np.empty((d, n))
    for axis in range(d):
        warp, curvature = parameters[WARP, axis], parameters[CURVATURE, axis]
        for i in range(n):
            w = z[i, axis]
            if curvature != 0:
                ratio = 1 + curvature * w
                inside = max(ratio, _LEAST_RATIO)
                w = (math.log(inside) + (ratio - inside) / _LEAST_RATIO) / curvature
            x = min(w * warp, _LARGEST_WARP)
            grown = math.expm1(x) if warp != 0 else 0.0
            columns[axis, i] = grown / warp if warp != 0 else w
            if slopes is not None:
                slopes[axis, i] = w * w * ((grown + 1 - grown / x) / x if abs(x) > 1e-5 else 0.5)
    return columns


@compiled
def envelope(z: Array, parameters: Array) -> Array:
    out = np.empty(len(z))
    for i in range(len(z)):
        total = 0.0
        for axis in range(z.shape[1]):
            near = min(max(z[i, axis], -_ENVELOPE_REACH), _ENVELOPE_REACH)
            total += near * (parameters[TILT, axis] + parameters[BOWL, axis] * near)
        out[i] = min(max(math.exp(total), _LEAST_ENVELOPE), _MOST_ENVELOPE)
    return out


@inner
def _squared_distances(row: Array, points: Array, i: int, columns: Array, parameters: Array) -> None:
    """From point i to the first len(row) of `columns`. Three axes in one pass save memory traffic."""
    d, theta = len(points), parameters[THETA]
    for j in range(len(row)):
        row[j] = 0.0
    for axis in range(0, d - 2, 3):
        a, b, c = points[axis, i], points[axis + 1, i], points[axis + 2, i]
        first, second, third = columns[axis], columns[axis + 1], columns[axis + 2]
        wa, wb, wc = theta[axis], theta[axis + 1], theta[axis + 2]
        for j in range(len(row)):
            row[j] += wa * (a - first[j]) ** 2 + wb * (b - second[j]) ** 2 + wc * (c - third[j]) ** 2
    for axis in range(d - d % 3, d):
        a, first, wa = points[axis, i], columns[axis], theta[axis]
        for j in range(len(row)):
            row[j] += wa * (a - first[j]) ** 2


@inner
def _fill_row(row: Array, points: Array, i: int, columns: Array, profile: int, parameters: Array) -> None:
    _squared_distances(row, points, i, columns, parameters)
    if profile == GAUSSIAN:
        for j in range(len(row)):
            row[j] = _negative_exp(row[j])
    else:
        linear, square = 0.0 if profile == MATERN12 else 1.0, 1 / 3 if profile == MATERN52 else 0.0
        for j in range(len(row)):
            u = math.sqrt(min(5 * row[j], _LARGEST_EXPONENT**2))
            row[j] = (1 + linear * u + square * u * u) * _negative_exp(u)
    for axis in range(len(points)):
        share, rate, own, others = parameters[SHARE, axis], parameters[RATE, axis], points[axis, i], columns[axis]
        if share > 0:
            for j in range(len(row)):
                row[j] *= 1 + share * (_negative_exp(rate * (own - others[j]) ** 2) - 1)


@compiled
def matrix(a: Array, b: Array, same: bool, profile: int, parameters: Array, enveloped: bool) -> Array:
    """If the two sets are the `same`, half of it is computed and then mirrored."""
    columns = _place(b, parameters, None)
    points, out = columns if same else _place(a, parameters, None), np.empty((len(a), len(b)))
    left, right = envelope(a if enveloped else a[:0], parameters), envelope(b if enveloped else b[:0], parameters)
    for i in range(len(a)):
        row = out[i, : min(i // 8 * 8 + 8, len(b)) if same else len(b)]  # whole vectors
        _fill_row(row, points, i, columns, profile, parameters)
        for j in range(len(row) if enveloped else 0):
            row[j] = 1 + left[i] * right[j] * row[j]
    for start in range(0, len(a) if same else 0, 16):
        for i in range(start, len(a)):
            for j in range(start, min(start + 16, i)):
                out[j, i] = out[i, j]
    return out


@compiled
def weighted_sum(a: Array, b: Array, profile: int, parameters: Array, weights: Array) -> Array:
    """Without any envelope. The loops run along a block of `a`, so they are long however few `b` are."""
    runs, out, row = _place(b, parameters, None), np.zeros(len(a)), np.empty(_BLOCK)
    for start in range(0, len(a), _BLOCK):
        columns, sums = _place(a[start : start + _BLOCK], parameters, None), out[start : start + _BLOCK]
        for i in range(len(b)):
            _fill_row(row[: len(sums)], runs, i, columns, profile, parameters)
            weight = weights[i]
            for j in range(len(sums)):
                sums[j] += weight * row[j]
    return out


@compiled
def gradient(z: Array, K: Array, W: Array, profile: int, parameters: Array, enveloped: bool) -> Array:
    """Σ_ij W_ij ∂K_ij by each row of the parameters but the last. Only the lower triangles are read."""
    (n, d), slopes = z.shape, np.empty(z.shape[::-1])
    columns = _place(z, parameters, slopes)
    out, scratch, by_envelope = np.zeros((CURVATURE, d)), np.empty((3, n)), np.zeros(n)
    for i in range(1, n):
        weighted, pull = scratch[0, :i], scratch[1, :i]
        for j in range(i):
            weighted[j] = 2 * W[i, j] * (K[i, j] - enveloped)
        for j in range(i if enveloped else 0):
            by_envelope[j] += weighted[j]
        by_envelope[i] += _total(weighted) if enveloped else 0.0
        _radial_pull(pull, weighted, columns, i, profile, parameters)
        _add_row_gradient(out, i, pull, weighted, scratch[2, :i], columns, slopes, parameters)
    sizes = envelope(z if enveloped else z[:0], parameters)
    for i in range(len(sizes)):
        if _LEAST_ENVELOPE < sizes[i] < _MOST_ENVELOPE:  # no pull where it is capped
            pulled = by_envelope[i] + 2 * W[i, i] * sizes[i] ** 2
            for axis in range(d):
                near = min(max(z[i, axis], -_ENVELOPE_REACH), _ENVELOPE_REACH)
                out[TILT, axis] += pulled * near
                out[BOWL, axis] += pulled * near * near
    return out


@compiled
def pushes(z: Array, K: Array, beta: Array, profile: int, parameters: Array, enveloped: bool) -> Array:
    """∂K·β by each row of the parameters but the last, shape (n, rows, d)."""
    (n, d), slopes = z.shape, np.empty(z.shape[::-1])
    columns, out, scratch = _place(z, parameters, slopes), np.zeros((n, CURVATURE, d)), np.empty((3, n))
    weighted, near = scratch[0], np.empty((2, d, n if enveloped else 0))
    for axis in range(d):
        for j in range(near.shape[2]):
            near[0, axis, j] = min(max(z[j, axis], -_ENVELOPE_REACH), _ENVELOPE_REACH)
            near[1, axis, j] = near[0, axis, j] ** 2
    for i in range(n):
        for j in range(n):
            weighted[j] = beta[j] * (K[i, j] - enveloped)
        _radial_pull(scratch[1], weighted, columns, i, profile, parameters)
        _add_row_gradient(out[i], i, scratch[1], weighted, scratch[2], columns, slopes, parameters)
        total = _total(weighted)
        for power in range(2 if enveloped else 0):
            for axis in range(d):
                out[i, TILT + power, axis] = total * near[power, axis, i] + dot(weighted, near[power, axis])
    return out


@inner
def _radial_pull(pull: Array, weighted: Array, columns: Array, i: int, profile: int, parameters: Array) -> None:
    """`weighted` times ∂ln k/∂(Σ θΔ²), from point i to the first few."""
    if profile == GAUSSIAN:
        for j in range(len(pull)):
            pull[j] = -weighted[j]
        return
    _squared_distances(pull, columns, i, columns, parameters)
    for j in range(len(pull)):
        u = math.sqrt(5 * pull[j] + 1e-200)
        below = u if profile == MATERN12 else 1 + u if profile == MATERN32 else 3 + 3 * u + u * u
        pull[j] = -2.5 * weighted[j] * (1 + u if profile == MATERN52 else 1.0) / below


@inner
def _add_row_gradient(
    out: Array, i: int, pull: Array, weighted: Array, fine: Array, columns: Array, slopes: Array, parameters: Array
) -> None:
    """For the pairs of point i with the first few."""
    for axis in range(len(columns)):
        values, share, rate = columns[axis], parameters[SHARE, axis], parameters[RATE, axis]
        by_theta, by_warp = _gap_sums(pull, i, values, slopes[axis])
        out[THETA, axis] += by_theta
        out[WARP, axis] += parameters[THETA, axis] * by_warp
        if share > 0:
            own = values[i]
            for j in range(len(fine)):
                fine[j] = _negative_exp(rate * (own - values[j]) ** 2)
            out[SHARE, axis] += _fine_pull(fine, weighted, share)
            by_rate, by_warp = _gap_sums(fine, i, values, slopes[axis])
            out[RATE, axis] += by_rate
            out[WARP, axis] += rate * by_warp


@inner_sum
def _total(values: Array) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@inner_sum
def _gap_sums(pull: Array, i: int, values: Array, slopes: Array) -> tuple[float, float]:
    """Σ pull·Δ², and its derivative by the warp."""
    squares, moved, own, own_slope = 0.0, 0.0, values[i], slopes[i]
    for j in range(len(pull)):
        pulled = pull[j] * (own - values[j])
        squares += pulled * (own - values[j])
        moved += pulled * (own_slope - slopes[j])
    return squares, 2 * moved


@inner_sum
def _fine_pull(fine: Array, weights: Array, share: float) -> float:
    """Gives the derivative by r, and turns `fine` into the weight times ∂ln k/∂(tΔ²)."""
    total = 0.0
    for j in range(len(fine)):
        scaled = weights[j] / (1 + share * (fine[j] - 1))
        total += scaled * (fine[j] - 1)
        fine[j] *= -share * scaled
    return total
