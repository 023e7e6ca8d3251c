"""Draws from a Gaussian posterior at many points, at the cost of a few hundred."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh

from core.arrays import Array, Indices

_RANK = 256


def draws(variance: Array, covariance: Callable[[Indices], Array], count: int, rng: np.random.Generator) -> Array:
    """Shape (count, m), on the scale of a kernel of amplitude 1. `covariance` gives that of some points with all.

    A Nyström factor, with each point scaled back up to its variance.
    """
    chance = np.sqrt(variance)
    rank = min(_RANK, max(len(variance) // 8, 32), len(variance))
    pivots = rng.choice(len(variance), rank, replace=False, p=chance / chance.sum())
    cross = covariance(pivots)
    values, vectors = eigh(cross[:, pivots], driver="evd", check_finite=False)
    # A negative eigenvalue shows the size of the rounding error.
    floor = max(-10 * values[0], 1e-9 * values[-1], 1e-16)
    factor = (vectors / np.sqrt(np.maximum(values, floor))).T @ cross
    factor *= np.sqrt(variance / np.maximum(np.sum(factor**2, axis=0), 1e-200))
    return rng.standard_normal((count, rank)) @ factor
