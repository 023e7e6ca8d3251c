"""The values that an output can take: its bounds, its point masses, and its levels if it has only a few."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import pdtrc

from core.arrays import Array, Indices, Mask, Plain
from core.inputs.space import InputSpace
from core.surrogate.scaling import Scaling

_NEIGHBOURS = 10
_MOST_LEVELS = 12
_MOST_COUNTS = 60
"""Whole numbers that span more than this are as good as continuous."""


@dataclass(frozen=True, eq=False)
class Support:
    """In the output's units."""

    lower: float = -np.inf
    upper: float = np.inf
    masses: tuple[float, ...] = ()  # values that hold probability of their own, ascending
    is_discrete: bool = False  # it takes no others

    def with_masses(self, masses: Array | list[float], is_discrete: bool = False) -> Self:
        return replace(self, masses=tuple(map(float, masses)), is_discrete=is_discrete)

    @property
    def is_unlimited(self) -> bool:
        return not (self.masses or np.isfinite([self.lower, self.upper]).any())

    def clip(self, standardised: Array, scaling: Scaling) -> Array:
        if self.is_unlimited:
            return standardised
        return np.clip(standardised, *(scaling.standardise(np.array(end)) for end in (self.lower, self.upper)))

    def settle(self, standardised: Array, scaling: Scaling) -> Array:
        """The nearest values that the output can take."""
        if not self.is_discrete:
            return self.clip(standardised, scaling)
        levels = scaling.standardise(np.array(self.masses))
        return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, standardised)]

    def restore(self, standardised: Array, scaling: Scaling) -> Array:
        """In the output's units. A mass or a bound comes back exactly, so that no rounding moves it past itself."""
        values = scaling.restore(standardised)
        if self.is_unlimited:
            return values
        for exact in {*self.masses, self.lower, self.upper} - {-np.inf, np.inf}:
            values = np.where(standardised == scaling.standardise(np.array(exact)), exact, values)
        return np.clip(values, self.lower, self.upper)

    def saved(self) -> Plain:
        """JSON has no infinity, so the bounds are text."""
        return {"bounds": [repr(self.lower), repr(self.upper)], "masses": self.masses, "discrete": self.is_discrete}

    @classmethod
    def load(cls, saved: Plain) -> Self:
        lower, upper = map(float, saved["bounds"])
        return cls(lower, upper, tuple(saved["masses"]), saved["discrete"])


def _repeats(space: InputSpace, z: Array, y: Array) -> tuple[Array, Indices, Mask]:
    """The distinct values, at how many points each is met, and whether those differ in every continuous input.

    On a grid or a sweep, an input with no effect repeats values too. But then the points have the value of another
    input in common, which a continuous input takes with no probability.
    """
    distinct = np.unique(np.column_stack([y, z]), axis=0)
    values, starts, counts = np.unique(distinct[:, 0], return_index=True, return_counts=True)
    points = distinct[:, 1:][:, [not marginal.stepped for marginal in space.marginals] & (np.ptp(z, axis=0) > 0)]
    return values, counts, np.all(np.maximum.reduceat(points, starts) > np.minimum.reduceat(points, starts), axis=1)


def point_masses(space: InputSpace, z: Array, y: Array) -> Array:
    """The values that three points share, or a least or greatest value of 0 that two do. The commonest come first."""
    values, counts, is_spread = _repeats(space, z, y)
    is_end = (values == values[0]) | (values == values[-1])
    # Rounding and symmetry repeat values too, so a mass must stand out from its neighbours' ties, bar the commonest.
    near = np.sort(sliding_window_view(np.pad(counts - 1, _NEIGHBOURS), 2 * _NEIGHBOURS + 1))
    others = np.where(counts > 2, 0, counts - 1).mean()
    is_common = (counts > 2) & (len(values) * pdtrc(counts - 2, np.maximum(near[:, :-3].mean(axis=1), others)) < 1e-3)
    order = np.argsort(-counts, kind="stable")
    return values[order][(is_spread & (is_common | ((counts > 1) & is_end & (values == 0))))[order]]


def few_levels(space: InputSpace, z: Array, y: Array, support: Support) -> Array | None:
    """The values that the output can take, if they are few. A count may go on past those that were seen."""
    values, points, is_spread = _repeats(space, z, y)
    if values.tolist() == [0, 1]:
        return values
    if not np.any(is_spread & (points > 1)):
        return None
    if len(values) == 2 and points.min() > 1:
        return values
    if np.all(values == np.round(values)) and values[-1] <= values[0] + _MOST_COUNTS and len(values) <= 0.75 * len(y):
        step = np.gcd.reduce((values - values[0]).astype(int))
        spare = step * np.ceil(np.ptp(values) / step / 2 + 1)
        counts = np.arange(values[0] - spare, values[-1] + spare + 1, step)
        return counts[(counts >= max(support.lower, 0 if values[0] >= 0 else -np.inf)) & (counts <= support.upper)]
    return values if len(values) <= min(_MOST_LEVELS, len(y) / 5) and points.min() > 1 else None
