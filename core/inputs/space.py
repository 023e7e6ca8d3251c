"""The joint law of the inputs. Points are rows: `x` in the user's units, `z` standardised."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Array, Mask
from core.inputs.marginals import Marginal

FARTHEST = 1e6
"""A point more standard deviations than this from its law is a mistake, and would swamp any model."""

_SMALLEST_PROBABILITY = 2.0**-53


@dataclass(frozen=True)
class InputSpace:
    marginals: tuple[Marginal, ...]

    @property
    def dimension(self) -> int:
        return len(self.marginals)

    def standardise(self, x: Array) -> Array:
        with np.errstate(all="ignore"):  # `is_usable` finds such values
            return np.column_stack([m.standardise(c) for m, c in zip(self.marginals, x.T, strict=True)])

    def restore(self, z: Array) -> Array:
        return np.column_stack([m.restore(c) for m, c in zip(self.marginals, z.T, strict=True)])

    def from_unit_cube(self, u: Array) -> Array:
        """Standardised points that follow the law when `u` is uniform."""
        u = np.clip(u, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
        return np.column_stack([m.standard_quantile(c) for m, c in zip(self.marginals, u.T, strict=True)])

    def unusable_reasons(self, x: Array) -> dict[int, str]:
        """Why no model can take a point, for each such row of `x`."""
        z = self.standardise(x)
        reasons = {}
        for row in np.flatnonzero(~is_usable(z)):
            column = int(np.argmin(np.abs(z[row]) <= FARTHEST))
            cause = (
                f"lies over {FARTHEST:,.0f} standard deviations from its distribution"
                if np.isfinite(z[row, column])
                else "is impossible under its distribution"
            )
            reasons[int(row)] = f"input {self.marginals[column].name!r} = {x[row, column]:g} {cause}"
        return reasons


def is_usable(z: Array) -> Mask:
    return np.all(np.abs(z) <= FARTHEST, axis=1)
