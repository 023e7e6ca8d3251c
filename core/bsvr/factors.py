"""Keeps models' large matrices for as long as memory allows. A study may have hundreds, each quick to form again."""

import threading
from collections.abc import Callable
from weakref import WeakKeyDictionary

from core.arrays import Array

_MOST_BYTES = 400 * 2**20

_matrices: WeakKeyDictionary[object, Array] = WeakKeyDictionary()  # the most recently used last
_lock = threading.Lock()


def kept(owner: object, form: Callable[[], Array]) -> Array:
    """The owner's one matrix."""
    with _lock:
        if (matrix := _matrices.pop(owner, None)) is not None:
            _matrices[owner] = matrix
            return matrix
    matrix = form()
    with _lock:
        held = list(_matrices.items())
        excess = matrix.nbytes + sum(old.nbytes for _, old in held) - _MOST_BYTES
        for other, old in held:
            if excess > 0:
                del _matrices[other]
                excess -= old.nbytes
        _matrices[owner] = matrix
    return matrix
