"""One number taken from an output: a scalar itself, a position of a field, or a field's extreme."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.arrays import Array, in_blocks
from core.surrogate.output import OutputModel

Reduction = Literal["max", "min"]


@dataclass(frozen=True)
class Quantity:
    model: OutputModel
    index: int = 0
    reduce: Reduction | None = None

    def of(self, standardised: Array) -> Array:
        """In the output's units, from standardised values of shape (m, positions)."""
        values = self.model.scaling.restore(standardised)
        return getattr(np, self.reduce)(values, axis=1) if self.reduce else values[:, self.index].copy()

    def predict(self, z: Array) -> Array:
        return in_blocks(lambda block: self.of(self.model.components.predict(block)), z, self.model.size)
