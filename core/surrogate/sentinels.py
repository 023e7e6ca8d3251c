"""Finds the values that a solver writes in place of a result, such as -999."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from core.arrays import Array, Mask

_NINES = [float("9" * digits + tail) for digits in range(3, 11) for tail in ("", ".9", ".99", ".999", ".25")]
_HUGE = [1e20, 1e30, 1e32, 1e35, 1e36, 1e37, 1e38, 1e99, 1e100, 1e300, 1e308, 9.99e99, 9.9e37, 9.969209968386869e36]
_TYPE_LIMITS = [32767, 32768, 2**31 - 1, 2**31, float(np.finfo(np.float32).max), float(np.finfo(float).max)]
_CODES = np.sort([-99, -99.9, -99.99, *np.outer([-1, 1], [*_NINES, *_HUGE, *_TYPE_LIMITS]).ravel()])
_FAR = 5
"""In ranges of the other values. A real result this far outside them is rare, and one that is also a code is rarer."""


def sentinel_runs(y: Array, sentinels: Literal["auto"] | Sequence[float]) -> Mask:
    """The rows of `y`, shape (n, positions), that hold one. With `auto`, a conventional code far from the rest."""
    if sentinels != "auto":
        return _is_one_of(y, np.sort(sentinels)).sum(axis=1) > 0
    coded = np.abs(y) >= 99
    coded[coded] = _is_one_of(y[coded], _CODES)
    others = y[~coded & ~np.isnan(y)] / 16 if coded.any() else y[:0]
    coded &= np.any(~coded & ~np.isnan(y), axis=0)  # a position that never has a result is only constant
    if not others.size or np.ptp(others) == 0:
        return np.zeros(len(y), bool)
    reach = _FAR * np.ptp(others)
    return (coded & ((y / 16 < others.min() - reach) | (y / 16 > others.max() + reach))).any(axis=1)


def _is_one_of(values: Array, ascending: Array) -> Mask:
    """Very large codes match to single precision, in which many solvers hold them."""
    if not len(ascending):
        return np.zeros(values.shape, bool)
    nearest = ascending[np.searchsorted(ascending[1:] / 2 + ascending[:-1] / 2, values)]
    return np.abs(values / 2 - nearest / 2) <= np.abs(nearest) * np.where(np.abs(nearest) >= 1e20, 1e-5, 3e-8)
