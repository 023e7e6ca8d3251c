"""The candidate terms at a set of runs, in the forms that the solvers read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from core.arrays import Array, Indices
from core.compiled import compiled_sum


@dataclass(frozen=True, eq=False)
class Dictionary:
    design: Array  # (P, n), the constant first
    lengths: Array  # (P,) of the centred rows; infinite for one that is constant on these runs
    # Single precision halves the time of a scan. It only ranks terms; every fit is in double.
    unit: NDArray[np.float32]  # (P, n) centred and of length 1

    @classmethod
    def of(cls, design: Array) -> Self:
        lengths, unit = np.empty(len(design)), np.empty(design.shape, np.float32)
        _normalise(design, lengths, unit)
        return cls(design, lengths, unit)

    def correlations(self, residual: Array) -> Array:
        return (self.unit @ residual.astype(np.float32)).astype(np.float64)

    def exact_unit(self, terms: Indices) -> Array:
        rows = self.design[terms]
        return (rows - rows.mean(axis=1, keepdims=True)) / self.lengths[terms, None]


@compiled_sum
def _normalise(design: Array, lengths: Array, unit: NDArray[np.float32]) -> None:
    for j in range(len(design)):
        row, total, squares = design[j], 0.0, 0.0
        for value in row:
            total += value
        mean = total / len(row)
        for value in row:
            squares += (value - mean) ** 2
        lengths[j] = np.sqrt(squares) if squares > 1e-20 * len(row) * (1 + mean**2) else np.inf
        scaled, inverse = unit[j], 1 / lengths[j]
        for i in range(len(row)):
            scaled[i] = (row[i] - mean) * inverse
