"""Sets a model's own variance against its held-out errors, and estimates its true error from both."""

from typing import NamedTuple

import numpy as np

from core.analysis.integration import cell_masses, sobol_rule
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.components import Components
from core.surrogate.gaps import Gaps

_SAFE_WIDTHS = 0.2
_LEAST_RATIO, _LARGEST_RATIO = 0.02, 100.0


class Calibration(NamedTuple):
    ratio: float = 1.0  # of true to posterior variance
    tested_variance: float = 0.0  # the largest posterior variance that a held-out run has put to the test
    relative_mse: float = 0.0  # expected of new runs from the input law, with their noise
    noise_share: float = 0.0  # of the output's variance

    def factor(self, variance: Array) -> Array:
        """On posterior variances of shape (m, positions), shape (m,). Past what was tested, none is discounted."""
        tested = np.minimum(self.tested_variance / np.maximum(variance.mean(axis=1), 1e-200), 1)
        return tested * self.ratio + (1 - tested) * max(self.ratio, 1)


def extrapolation_std(parts: Components, runs: Array, gaps: Gaps | None, z: Array) -> Array:
    """An error that no model's own variance shows, shape (m, positions), as when a new law leaves the data.

    It starts a little way outside the box that holds `runs`. A box's width away, the model's whole trend is in doubt.
    So it is deep inside a gap.
    """
    low, high = runs.min(axis=0), runs.max(axis=0)
    inside, std = np.clip(z, low, high), np.zeros((len(z), len(parts.cut_variance)))
    widths = np.max(np.abs(z - inside) / np.maximum(high - low, 1e-9), axis=1)
    depth = np.maximum((widths - _SAFE_WIDTHS) / (1 - _SAFE_WIDTHS), gaps.depth(z) if gaps else 0)
    if (far := depth > 0).any():
        spread = np.sqrt(np.ones(len(parts.surrogates)) @ parts.loadings**2)
        trend = np.abs(parts.predict(z[far]) - parts.predict(inside[far]))
        std[far] = np.minimum(depth[far, None], 1) ** 2 * (trend + spread)
    return std


def calibrate(parts: Components, space: InputSpace, z: Array, y: Array, gaps: Gaps | None, seed: int) -> Calibration:
    """`y` is standardised, shape (n, positions).

    Held-out errors alone mislead both ways: adaptive runs gather where the function is hard, and one-shot designs
    miss the tails. So they only set the level of the posterior variance, which is then averaged over the input law.
    """
    (n, d), errors, parts = z.shape, np.mean(parts.held_out_residuals(y) ** 2, axis=1), parts.condensed()
    expected = np.maximum(parts.held_out_variances(n).mean(axis=1), 1e-200)
    surprise = cell_masses(space, z) @ (errors / expected)
    ratio = np.clip(surprise, _LEAST_RATIO * min(1, 1000 / n) ** 2, _LARGEST_RATIO)  # many runs can show a lower one
    # With few runs for the hyperparameters, of which there are about 4d, small held-out errors are overfitting.
    crowding = np.clip(8 * d / n - 0.4, 0, 1)
    ratio = (1 + crowding) * max(ratio, ratio ** (1 - crowding))
    level = Calibration(float(ratio), float(expected.max()))

    rule = sobol_rule(space, 12 if y.shape[1] == 1 else 9, generator(seed, Stream.DRAWS))
    posterior, mean = parts.variance(rule.z), parts.predict(rule.z)
    noise = rule.weights @ parts.noise_variance(rule.z).mean(axis=1)
    error = rule.weights @ (level.factor(posterior) * posterior.mean(axis=1)) + min(ratio, 1) * noise
    error += rule.weights @ np.mean(extrapolation_std(parts, z, gaps, rule.z) ** 2, axis=1)
    variance = np.mean(rule.weights @ (mean - rule.weights @ mean) ** 2) + error
    return level._replace(relative_mse=float(error / variance), noise_share=float(min(noise, error) / variance))
