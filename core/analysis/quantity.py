"""One number taken from an output: a scalar itself, a position of a field, or a field's extreme."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.analysis.integration import Rule
from core.arrays import Array, in_blocks
from core.surrogate.output import OutputModel

Reduction = Literal["max", "min"]


@dataclass(frozen=True)
class Quantity:
    model: OutputModel
    index: int = 0
    reduce: Reduction | None = None
    noisy: bool = True

    def noise(self, rule: Rule) -> Array | None:
        return rule.noise if self.noisy and self.model.is_noisy else None

    def of(self, standardised: Array) -> Array:
        """In the output's units, from standardised values of shape (m, positions)."""
        values = self.model.scaling.restore(standardised)
        return getattr(np, self.reduce)(values, axis=1) if self.reduce else values[:, self.index].copy()

    def sample(self, rule: Rule) -> Array:
        def of_block(block: Array) -> Array:
            return self.of(self.model.values(block[:, :-1], None if self.noise(rule) is None else block[:, -1:]))

        return in_blocks(of_block, np.hstack([rule.z, rule.noise]), self.model.size)
