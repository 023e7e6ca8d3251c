"""Sets a model's own variance against its held-out errors, and estimates its true error from both."""

from typing import NamedTuple

import numpy as np

from core.analysis.integration import cell_masses, sobol_rule
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.components import Components

_RATIO_BOUNDS = (0.02, 100.0)


class Calibration(NamedTuple):
    ratio: float = 1.0  # of true to posterior variance
    tested_variance: float = 0.0  # the largest posterior variance that a held-out run has put to the test
    relative_mse: float = 0.0  # expected of new runs from the input law, with their noise
    noise_share: float = 0.0  # of the output's variance

    def factor(self, variance: Array) -> Array:
        """On posterior variances of shape (m, positions), shape (m,). Past what was tested, none is discounted."""
        tested = np.minimum(self.tested_variance / np.maximum(variance.mean(axis=1), 1e-200), 1)
        return tested * self.ratio + (1 - tested) * max(self.ratio, 1)


def calibrate(parts: Components, space: InputSpace, z: Array, y: Array, seed: int) -> Calibration:
    """`y` is standardised, shape (n, positions).

    Held-out errors alone mislead both ways: adaptive runs gather where the function is hard, and one-shot designs
    miss the tails. So they only set the level of the posterior variance, which is then averaged over the input law.
    """
    n, d = z.shape
    expected = np.maximum(parts.held_out_variances(n).mean(axis=1), 1e-200)
    ratio = np.clip(
        cell_masses(space, z) @ (np.mean(parts.held_out_residuals(y) ** 2, axis=1) / expected), *_RATIO_BOUNDS
    )
    # With few runs for the hyperparameters, of which there are about 4d, small held-out errors are overfitting.
    crowding = np.clip(8 * d / n - 0.4, 0, 1)
    ratio = (1 + crowding) * max(ratio, ratio ** (1 - crowding))
    level = Calibration(float(ratio), float(expected.max()))

    rule = sobol_rule(space, 12 if y.shape[1] == 1 else 9, generator(seed, Stream.DRAWS))
    posterior, mean = parts.variance(rule.z), parts.predict(rule.z)
    noise = rule.weights @ parts.noise_variance(rule.z).mean(axis=1)
    error = rule.weights @ (level.factor(posterior) * posterior.mean(axis=1)) + min(ratio, 1) * noise
    variance = np.mean(rule.weights @ (mean - rule.weights @ mean) ** 2) + error
    return level._replace(relative_mse=float(error / variance), noise_share=float(min(noise, error) / variance))
