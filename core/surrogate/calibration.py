"""Sets a model's own variance against its held-out errors."""

from typing import NamedTuple

import numpy as np

from core.analysis.integration import cell_masses
from core.arrays import Array, distinct_points
from core.inputs.space import InputSpace
from core.surrogate import widths
from core.surrogate.components import Components

_LARGEST_RATIO = 100.0
"""A guard against a model that claims no error at all."""


class Calibration(NamedTuple):
    ratio: float = 1.0  # of true to posterior variance
    tested_variance: float = 0.0  # the largest posterior variance that a held-out run has put to the test

    def factor(self, variance: Array) -> Array:
        """On posterior variances of shape (m, positions), shape (m,). Past what was tested, none is discounted."""
        tested = np.minimum(self.tested_variance / np.maximum(variance.mean(axis=1), 1e-200), 1)
        return tested * self.ratio + (1 - tested) * max(self.ratio, 1)


def outside_growth(z: Array, runs: Array) -> Array:
    """A factor on the posterior's standard deviation, which grows too slowly outside the box around the `runs`."""
    return 1 + widths.OUTSIDE_GROWTH * np.linalg.norm(z - np.clip(z, runs.min(axis=0), runs.max(axis=0)), axis=1)


def calibrate(parts: Components, space: InputSpace, z: Array, residuals: Array) -> Calibration:
    """The level of the posterior variance, from held-out `residuals` of shape (n, positions).

    Held-out errors alone mislead both ways: adaptive runs gather where the function is hard, and one-shot designs
    miss the tails. So they only set the level, and the posterior variance says where the error lies.
    """
    (n, d), errors = z.shape, np.mean(residuals**2, axis=1)
    expected = np.maximum(parts.condensed().held_out_variances(n).mean(axis=1), 1e-200)
    surprise = cell_masses(space, z) @ (errors / expected)
    least = widths.LEAST_RATIO * min(1, 1000 / n) ** 2  # many runs can show a lower one
    ratio = np.clip(surprise, least, _LARGEST_RATIO)
    # At 1, no discount is left and the variance is doubled.
    crowding = np.clip(widths.CROWDED_RUNS * d / n - widths.CROWDING_ONSET, 0, 1)
    return Calibration(float((1 + crowding) * max(ratio, ratio ** (1 - crowding))), float(expected.max()))


def with_noise(calibration: Calibration, parts: Components, z: Array, residuals: Array) -> Calibration:
    """For a noisy scalar, whose held-out errors say little of the posterior: only means of repeats can test it."""
    point, repeats = distinct_points(z)
    errors, expected, noise = (
        np.bincount(point, values) / repeats
        for values in (residuals, parts.held_out_variances(len(z))[:, 0], parts.noise_variance(z)[:, 0])
    )
    surprise = np.mean(errors**2 / np.maximum(expected - noise * (1 - 1 / repeats), 1e-3 * expected))
    ratio = max(calibration.ratio, min(float(surprise), _LARGEST_RATIO), 1) * widths.NOISY_RATIO
    return calibration._replace(ratio=ratio)
