"""How inner loops are compiled.

numba stamps its cache with a function's own file, so a compiled function calls only those of its own module,
and `dot`, which never changes.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from core.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, fastmath: set[str]) -> Function:
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder for the cache is writable
        return numba.njit(**options)(function)


def compiled(function: Function) -> Function:
    """Compile with the order of operations kept."""
    return _compile(function, {"contract"})


def compiled_sum(function: Function) -> Function:
    """Compile with sums free to be reordered, which lets them use vector instructions."""
    return _compile(function, {"contract", "reassoc"})


@compiled_sum
def dot(a: Array, b: Array) -> float:
    """Over the length of `a`. It is quicker to compile and to call than numpy's."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
