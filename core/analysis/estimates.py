"""Joins the two errors of a statistic into its interval: that of the integration, and that of the surrogate."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from core.arrays import Array
from core.surrogate.output import OutputModel

SCRAMBLES = 8


class Estimates(NamedTuple):
    """Values with their 95% intervals. NaN where undefined."""

    value: Array
    lower: Array
    upper: Array

    def map(self, function: Callable[[Array], Array]) -> "Estimates":
        """`function` must not decrease."""
        return Estimates(*map(function, self))

    def opened(self) -> "Estimates":
        """With no ends."""
        return Estimates(self.value, np.full_like(self.value, -np.inf), np.full_like(self.value, np.inf))


class Reach(NamedTuple):
    """How far the truth may lie below and above the statistic of the posterior mean."""

    below: Array
    above: Array

    def around(self, value: Array, integration_error: Array | float) -> Estimates:
        return Estimates(
            value, value - np.hypot(self.below, integration_error), value + np.hypot(self.above, integration_error)
        )


def surrogate_reach(
    model: OutputModel,
    z: Array,
    statistic: Callable[[Array], Array],
    rng: np.random.Generator,
    noise: Array | None = None,
) -> Reach:
    """`statistic` takes standardised values at `z`, shape (m, positions)."""
    mean = model.values(z, noise)
    count = int(np.clip(2**23 // mean.size, 24, 200))
    changes = np.array([statistic(sample) for sample in model.samples(z, count, rng, noise)]) - statistic(mean)
    freedom = min(max(len(model.rows) - model.space.dimension - 2, 2), count - 1)
    reach, bias = stdtrit(freedom, 0.975) * changes.std(axis=0), changes.mean(axis=0)
    return Reach(reach + np.maximum(-bias, 0), reach + np.maximum(bias, 0))


def scramble_error(by_scramble: Sequence[Array] | Array) -> Array:
    """Half the width of the interval for the mean over independent scrambles, whose errors have heavy tails."""
    count = len(by_scramble)
    return stdtrit(count - 1, 0.995) * np.std(by_scramble, axis=0, ddof=1) / math.sqrt(count)


def affordable_log2(nanoseconds_each: float, seconds: float, least: int, most: int) -> int:
    """How many points to give each scramble, as a power of 2."""
    return int(np.clip(math.log2(1e9 * seconds / SCRAMBLES / nanoseconds_each), least, most))
