"""Arrays as exact bytes."""

import numpy as np

from core.arrays import Array

_FLOAT = np.dtype("<f8")


def pack(values: Array) -> bytes:
    return values.astype(_FLOAT, copy=False).tobytes()


def unpack(content: bytes, width: int) -> Array:
    """Read-only rows of `width` values."""
    return np.frombuffer(content, _FLOAT).reshape(-1, width)


def unpack_padded(content: bytes | None, width: int) -> Array:
    """One row, with NaN for the values that it lacks."""
    values = np.full(width, np.nan)
    given = np.frombuffer(content or b"", _FLOAT)
    values[: len(given)] = given
    return values
