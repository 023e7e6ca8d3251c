"""How inner loops are compiled.

numba stamps its cache with a function's own file, so a compiled function calls only those of its own module.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, fastmath: set[str]) -> Function:
    options = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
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
