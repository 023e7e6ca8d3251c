"""The joint law of the inputs. Points are rows: `x` in the user's units, `z` standardised."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtri

from core.arrays import Array, Mask
from core.inputs.marginal import Marginal

FARTHEST = 1e6
"""A point more standard deviations than this from its law is a mistake, and would swamp any model."""

_SMALLEST_PROBABILITY = 2.0**-53


@dataclass(frozen=True, eq=False)
class InputSpace:
    marginals: tuple[Marginal, ...]
    copula: Array | None = None  # the correlation matrix of the normal scores, unless they are independent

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
        return self.from_scores(ndtri(np.clip(u, _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)))

    def from_scores(self, independent: Array) -> Array:
        """The same, from independent standard normal numbers."""
        return self.from_correlated(self.correlate(independent))

    def to_scores(self, z: Array) -> Array:
        """The inverse of `from_scores`."""
        scores = np.column_stack([m.to_score(c) for m, c in zip(self.marginals, z.T, strict=True)])
        return scores if self.copula is None else solve_triangular(self._root, scores.T, lower=True).T

    def other_tails(self) -> list["InputSpace"]:
        """With the lightest and with the heaviest tails that the inputs' samples allow, if any input has samples."""
        options = [marginal.other_tails() for marginal in self.marginals]
        if not any(options):
            return []
        pairs = [option or (marginal, marginal) for option, marginal in zip(options, self.marginals, strict=True)]
        return [InputSpace(marginals, self.copula) for marginals in zip(*pairs, strict=True)]

    def correlate(self, independent: Array) -> Array:
        return independent if self.copula is None else independent @ self._root.T

    def from_correlated(self, scores: Array) -> Array:
        return np.column_stack([m.from_score(c) for m, c in zip(self.marginals, scores.T, strict=True)])

    @cached_property
    def correlated(self) -> Mask:
        """Which inputs depend on another."""
        return np.zeros(self.dimension, bool) if self.copula is None else np.count_nonzero(self.copula, axis=0) > 1

    def decorrelate(self, z: Array) -> Array:
        """With independent standard normal numbers in place of the correlated inputs."""
        if self.copula is None:
            return z
        axes, z = np.flatnonzero(self.correlated), z.copy()
        scores = [self.marginals[axis].to_score(z[:, axis]) for axis in axes]
        z[:, axes] = solve_triangular(self._root[np.ix_(axes, axes)], scores, lower=True).T
        return z

    @cached_property
    def _root(self) -> Array:
        return cholesky(self.copula, lower=True)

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
    if z.size and z.min() >= -FARTHEST and z.max() <= FARTHEST:  # the usual case, found much faster
        return np.ones(len(z), bool)
    return np.all(np.abs(z) <= FARTHEST, axis=1)
