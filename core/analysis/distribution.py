"""Density, distribution function and quantiles."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_opening, gaussian_filter1d

from core.analysis.direct import bootstrap, distrust, widened
from core.analysis.estimates import SCRAMBLES, Estimates, Reach, affordable_log2, scramble_error, surrogate_reach
from core.analysis.integration import sobol_rule
from core.analysis.quantity import Quantity
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator

_GRID_POINTS = 401
_TAIL = 1e-5
"""The probability beyond each end of the grid."""


class Distribution(NamedTuple):
    grid: Array
    pdf: Array  # of what the point masses leave; NaN if that is nothing
    cdf: Array
    quantiles: Estimates
    masses: Array  # the values that hold probability of their own
    probabilities: Estimates  # of those


def distribution(quantity: Quantity, levels: Array, seed: int) -> Distribution:
    model = quantity.model
    masses = np.array(model.support.masses or [end for end in model.bounds if np.isfinite(end)])
    if model.scaling.scale == 0:
        masses = quantity.of(np.zeros((1, model.size)))

    def statistics(sample: _Sample) -> Array:
        return np.r_[sample.quantiles(levels), sample.probabilities(masses)]

    samples = _scrambles(quantity, model.space, seed)
    pooled, rng = _Sample.pooled(samples), generator(seed, Stream.DRAWS)
    rule = sobol_rule(model.space, 12 if model.size <= 8 else 10 if model.size <= 12_000 else 7, rng)
    # In standard deviations, so that no square overflows.
    unit = np.r_[np.full(len(levels), model.scaling.scale or 1), np.ones(len(masses))]
    noise = rule.noise if quantity.includes_noise else None
    reach = surrogate_reach(
        model, rule.z, lambda values: statistics(_Sample.of(quantity.of(values), rule.weights)) / unit, rng, noise
    )
    error = unit * scramble_error([statistics(sample) / unit for sample in samples])
    error[: len(levels)] += samples[0].gaps(levels)
    found = Reach(*(unit * side for side in reach)).around(statistics(pooled), error)
    if share := distrust(model):
        ends = bootstrap(model, lambda y, weights: statistics(_Sample.of(quantity.of(y[:, None]), weights)), rng)
        found = widened(found, ends, share)
    for space in model.space.other_tails():
        other = statistics(_Sample.pooled(_scrambles(quantity, space, seed)))
        found = widened(found, np.array([other, other]), 1.0)
    if model.untested.is_open:
        found = found.opened()

    value, lower, upper = found.map(lambda ends: ends[: len(levels)])
    # Beyond a scramble's last few points, the scrambles agree only because each has run out.
    low, high = np.max([sample.resolved_levels for sample in samples], axis=0)
    lower[levels < low], upper[1 - levels < high] = -np.inf, np.inf
    quantiles = Estimates(value, lower, upper).map(lambda ends: np.clip(ends, *model.limits))
    if model.support.is_discrete and (quantity.includes_noise or not model.is_noisy) and not model.untested.is_open:
        quantiles = _on_levels(quantiles, masses)
    held = pooled.probabilities(masses) > (0 if model.support.masses else _TAIL)
    probabilities = found.map(lambda ends: np.clip(ends[len(levels) :][held], 0, 1))
    grid, pdf = _density_beside(pooled, masses[held])
    return Distribution(grid, pdf, pooled.cdf(grid), quantiles, masses[held], probabilities)


def _on_levels(quantiles: Estimates, levels: Array) -> Estimates:
    """The value goes to the nearest level. An end that has come a good part of the way to the next takes it in."""
    value, lower, upper = quantiles.map(lambda ends: np.interp(ends, levels, np.arange(len(levels))))
    places = (
        np.round(value),
        np.minimum(np.floor(lower + 0.2), np.round(value)),
        np.maximum(np.ceil(upper - 0.2), np.round(value)),
    )
    return Estimates(*(levels[place.astype(int)] for place in places))


def _scrambles(quantity: Quantity, space: InputSpace, seed: int) -> list["_Sample"]:
    rng = generator(seed, Stream.INTEGRATION)
    log2_points = affordable_log2(quantity.model.cost + 30 * space.dimension, 1.0, 10, 15)
    rules = (sobol_rule(space, log2_points, rng) for _ in range(SCRAMBLES))
    return [_Sample.of(quantity.at(rule.z, rule.noise), rule.weights) for rule in rules]


class _Sample(NamedTuple):
    values: Array  # ascending
    weights: Array
    cumulative: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "_Sample":
        order = np.argsort(values)
        weights = weights[order] / weights.sum()
        return cls(values[order], weights, np.cumsum(weights))

    @classmethod
    def pooled(cls, samples: list["_Sample"]) -> "_Sample":
        return cls.of(*np.hstack([(sample.values, sample.weights) for sample in samples]))

    def probabilities(self, masses: Array) -> Array:
        return self.cdf(masses) - self.cdf(np.nextafter(masses, -np.inf))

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


def _density_beside(sample: _Sample, masses: Array) -> tuple[Array, Array]:
    """The density of what the point masses leave, on a grid that holds them too."""
    free = ~np.isin(sample.values, masses)
    if not free.any():
        return masses, np.full(len(masses), np.nan)
    if free.all():
        return _density(sample)
    grid, pdf = _density(_Sample.of(sample.values[free], sample.weights[free]))
    # The density ends where its own values do, and must not slope away to a mass beyond them.
    ends = np.nextafter(grid[[0, -1]], [-np.inf, np.inf])[[masses.min() < grid[0], masses.max() > grid[-1]]]
    whole = np.unique(np.r_[grid, ends, masses])
    return whole, sample.weights[free].sum() * np.interp(whole, grid, pdf, left=0, right=0)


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
    below[0] = 0
    bandwidth = 0.15 * len(sample.values) ** -0.2  # two thirds of Silverman's, as these points are even
    raw = np.diff(below) / np.diff(edges)
    # A long empty stretch in the bulk is the gap that a jump leaves, and each side of it is smoothed alone.
    is_gap = binary_opening((raw == 0) & (below[1:] > 0.005) & (below[1:] < 0.995), np.ones(5))
    parts = np.split(raw, np.flatnonzero(np.diff(is_gap)) + 1)
    smooth = np.concatenate([gaussian_filter1d(part, max(bandwidth / step, 0.5), mode="mirror") for part in parts])
    return np.clip(median + unit * np.sinh(nodes), low, high), smooth / (unit * np.cosh(nodes))
