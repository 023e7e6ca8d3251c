"""Draws from a Gaussian posterior at many points, at the cost of a few hundred."""

import numpy as np
from scipy.linalg import eigh

from core.arrays import Array
from core.bsvr.hyperparameters import Hyperparameters

_RANK = 256


def draws(prior: Hyperparameters, z: Array, V: Array, count: int, rng: np.random.Generator) -> Array:
    """Shape (count, m), on the scale of a kernel of amplitude 1. Their covariance is the prior's less VᵀV.

    A Nyström factor, with each point scaled back up to its variance.
    """
    variance = prior.variance_left(z, V)
    chance = np.sqrt(variance)
    rank = min(_RANK, max(len(variance) // 8, 32), len(variance))
    pivots = rng.choice(len(variance), rank, replace=False, p=chance / chance.sum())
    cross = prior.covariance(z[pivots], z) - V[:, pivots].T @ V
    values, vectors = eigh(cross[:, pivots], driver="evd", check_finite=False)
    # A negative eigenvalue shows the size of the rounding error.
    floor = max(-10 * values[0], 1e-9 * values[-1], 1e-16)
    factor = (vectors / np.sqrt(np.maximum(values, floor))).T @ cross
    factor *= np.sqrt(variance / np.maximum(np.sum(factor**2, axis=0), 1e-200))
    return rng.standard_normal((count, rank)) @ factor
