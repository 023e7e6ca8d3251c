"""Mean, standard deviation, skewness and kurtosis, with intervals for surrogate and integration error."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from core.analysis.integration import sobol_rule
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.output import OutputModel

_SCRAMBLES = 8
_LOG2_POINTS = (13, 15, 17)
"""For each scramble: the next size is tried only while integration is the larger error."""
_MOST_WORK = 2**29  # points times runs
_LOG2_DRAW_POINTS = 12
_DRAWS = 200
_TUNING_ALLOWANCE = 1.5
"""Draws take the hyperparameters as known. True errors are up to this much larger."""


class Estimates(NamedTuple):
    """Values with their 95% intervals. NaN where undefined."""

    value: Array
    lower: Array
    upper: Array


def moments(model: OutputModel, space: InputSpace, seed: int) -> Estimates:
    """Each array holds mean, standard deviation, skewness and kurtosis (3 for a normal law)."""
    shift, scale = model.scaling.shift, model.scaling.scale
    if scale == 0:
        return Estimates(*[np.array([shift, 0, np.nan, np.nan])] * 3)
    below, above = _surrogate_error(model, space, seed)
    for log2_points in _LOG2_POINTS:
        value, integration_error = _integrate(model, space, log2_points, seed)
        too_costly = 4 * _SCRAMBLES * 2**log2_points * len(model.rows) > _MOST_WORK
        if too_costly or np.all(integration_error <= np.maximum(np.maximum(below, above), 1e-5)):
            break
    lower = np.maximum(value - np.hypot(below, integration_error), [-np.inf, 0, -np.inf, 1])
    upper = value + np.hypot(above, integration_error)
    with np.errstate(over="ignore"):
        return Estimates(*(row * [scale, scale, 1, 1] + [shift, 0, 0, 0] for row in (value, lower, upper)))


def weighted_moments(values: Array, weights: Array) -> Array:
    """Along the last axis, which becomes one of length 4."""
    mean = values @ weights
    centred = values - mean[..., None]
    squared = centred * centred
    variance = np.maximum(squared @ weights, 1e-100)
    third, fourth = (squared * centred) @ weights, (squared * squared) @ weights
    return np.stack([mean, np.sqrt(variance), third / variance**1.5, fourth / variance**2], axis=-1)


def _integrate(model: OutputModel, space: InputSpace, log2_points: int, seed: int) -> tuple[Array, Array]:
    """The moments of the posterior mean, and the half-width of their interval."""
    rng = generator(seed, Stream.INTEGRATION)
    rules = (sobol_rule(space, log2_points, rng) for _ in range(_SCRAMBLES))
    samples = [(model.surrogate.predict(rule.z), rule.weights) for rule in rules]
    spread = np.std([weighted_moments(*sample) for sample in samples], axis=0, ddof=1)
    values, weights = np.hstack(samples)
    half_width = stdtrit(_SCRAMBLES - 1, 0.975) * spread / math.sqrt(_SCRAMBLES)
    return weighted_moments(values, weights / _SCRAMBLES), half_width


def _surrogate_error(model: OutputModel, space: InputSpace, seed: int) -> tuple[Array, Array]:
    """How far below and above those of the posterior mean the moments of posterior draws reach."""
    surrogate, rng = model.surrogate, generator(seed, Stream.DRAWS)
    rule = sobol_rule(space, _LOG2_DRAW_POINTS, rng)
    deviations = model.deviations(rule.z, _DRAWS, rng)
    mean = surrogate.predict(rule.z)
    changes = weighted_moments(mean + deviations, rule.weights) - weighted_moments(mean, rule.weights)
    freedom = max(len(model.rows) - space.dimension - 2, 2)
    reach = _TUNING_ALLOWANCE * stdtrit(freedom, 0.975) * changes.std(axis=0)
    bias = _TUNING_ALLOWANCE**2 * changes.mean(axis=0)
    return reach + np.maximum(-bias, 0), reach + np.maximum(bias, 0)
