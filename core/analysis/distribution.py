"""Density, distribution function and quantiles."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from core.analysis.estimates import SCRAMBLES, Estimates, affordable_log2, scramble_error, surrogate_reach
from core.analysis.integration import sobol_rule
from core.analysis.quantity import Quantity
from core.arrays import Array
from core.randomness import Stream, generator

_GRID_POINTS = 401
_TAIL = 1e-5
"""The probability beyond each end of the grid."""


class Distribution(NamedTuple):
    grid: Array
    pdf: Array  # NaN for a constant
    cdf: Array
    quantiles: Estimates


def distribution(quantity: Quantity, levels: Array, bounds: tuple[float, float], seed: int) -> Distribution:
    """`bounds` are limits that the output is known to keep."""
    model, rng = quantity.model, generator(seed, Stream.INTEGRATION)
    log2_points = affordable_log2(model.cost + 30 * model.space.dimension, 1.0, 10, 15)
    rules = (sobol_rule(model.space, log2_points, rng) for _ in range(SCRAMBLES))
    samples = [_Sample.of(np.clip(quantity.at(rule.z, rule.noise), *bounds), rule.weights) for rule in rules]
    pooled = _Sample.of(*np.hstack([(sample.values, sample.weights) for sample in samples]))

    rng = generator(seed, Stream.DRAWS)
    rule = sobol_rule(model.space, 12 if model.size <= 8 else 10 if model.size <= 12_000 else 7, rng)
    reach = surrogate_reach(
        model,
        rule.z,
        lambda values: _Sample.of(quantity.of(values), rule.weights).quantiles(levels),
        rng,
        rule.noise if quantity.includes_noise else None,
    )
    error = scramble_error([sample.quantiles(levels) for sample in samples]) + samples[0].gaps(levels)
    value, lower, upper = reach.around(pooled.quantiles(levels), error)
    # Beyond a scramble's last few points, the scrambles agree only because each has run out.
    low, high = np.max([sample.resolved_levels for sample in samples], axis=0)
    lower[levels < low], upper[1 - levels < high] = -np.inf, np.inf
    grid, pdf = _density(pooled)
    quantiles = Estimates(value, lower, upper).map(lambda ends: np.clip(ends, *bounds))
    return Distribution(grid, pdf, pooled.cdf(grid), quantiles)


class _Sample(NamedTuple):
    values: Array  # ascending
    weights: Array
    cumulative: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "_Sample":
        order = np.argsort(values)
        weights = weights[order] / weights.sum()
        return cls(values[order], weights, np.cumsum(weights))

    def quantiles(self, levels: Array) -> Array:
        return np.interp(levels, self.cumulative - self.weights / 2, self.values)

    def gaps(self, levels: Array) -> Array:
        """Half the step between neighbouring values. Even points share this error, so scrambles hide it."""
        step = np.interp(levels, self.cumulative, self.weights) / 2
        return (self.quantiles(levels + step) - self.quantiles(levels - step)) / 2

    def cdf(self, points: Array) -> Array:
        return np.minimum(np.append(0, self.cumulative), 1)[np.searchsorted(self.values, points, "right")]

    @property
    def resolved_levels(self) -> tuple[float, float]:
        """The probability in the lowest point, and in the highest."""
        return self.weights[0], self.weights[-1]


def _density(sample: _Sample) -> tuple[Array, Array]:
    """A smoothed histogram, mirrored at both ends so that none of it spills past the output's range.

    The bins are equal in asinh of the value, which widens them in long tails.
    """
    low, quartile, median, upper_quartile, high = sample.quantiles(np.array([_TAIL, 0.25, 0.5, 0.75, 1 - _TAIL]))
    if high - low <= 1e3 * np.spacing(max(abs(low), abs(high))):
        return np.array([median]), np.array([np.nan])
    unit = 3 * max(upper_quartile - quartile, 1e-6 * (high - low))
    start, stop = np.arcsinh([(low - median) / unit, (high - median) / unit])
    nodes, step = np.linspace(start, stop, _GRID_POINTS, retstep=True)
    edges = np.r_[nodes[0], nodes[1:] - step / 2, nodes[-1]]
    below = sample.cdf(median + unit * np.sinh(edges))
    below[0] = 0  # a point mass at the lower end belongs to the first bin
    bandwidth = 0.15 * len(sample.values) ** -0.2  # two thirds of Silverman's, as these points are even
    smooth = gaussian_filter1d(np.diff(below) / np.diff(edges), max(bandwidth / step, 0.5), mode="mirror")
    return np.clip(median + unit * np.sinh(nodes), low, high), smooth / (unit * np.cosh(nodes))
