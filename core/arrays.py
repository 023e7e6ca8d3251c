"""Array types and blocking, shared by all the numerics."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Plain = dict[str, Any]
"""Data that JSON can hold; arrays stand for lists."""

BLOCK_VALUES = 2**19
"""Size of a temporary matrix: 4 MB, which stays in the processor's cache."""


def in_blocks(function: Callable[[Array], Array], points: Array, width: int) -> Array:
    """Apply a row-wise function whose temporaries hold `width` values for each point, in bounded memory."""
    rows = max(BLOCK_VALUES // max(width, 1), 256)
    return np.concatenate([function(points[i : i + rows]) for i in range(0, max(len(points), 1), rows)])


def distinct_points(z: Array) -> tuple[Indices, Indices]:
    """Which distinct point each row is, and how many rows each point has."""
    _, point, repeats = np.unique(z, axis=0, return_inverse=True, return_counts=True)
    return point.ravel(), repeats
