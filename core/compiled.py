"""How inner loops are compiled.

numba stamps its cache with a function's own file, so a compiled function calls only those of its own module,
and `dot`, which never changes.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from core.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(*liberties: str, **options: bool) -> Callable[[Function], Function]:
    settings = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", *liberties}, **options}

    def compile_function(function: Function) -> Function:
        try:
            return numba.njit(cache=not options, no_cfunc_wrapper=True, **settings)(function)
        except RuntimeError:  # no folder for the cache is writable
            return numba.njit(**settings)(function)

    return compile_function


compiled = _compiler()
"""With the order of operations kept."""
compiled_sum = _compiler("reassoc")
"""With sums free to be reordered, which lets them use vector instructions."""

# For helpers that only compiled code calls, and that allocate nothing: counting references would outweigh their work.
inner = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
inner_sum = _compiler("reassoc", _nrt=False, no_cpython_wrapper=True)


@inner_sum
def dot(a: Array, b: Array) -> float:
    """Over the length of `a`. It is quicker to compile and to call than numpy's."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
