"""Chooses the form of a scalar output. A smooth model stands unless the runs clearly call for another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from core.arrays import Array, Mask, Plain
from core.forms.censored import fit_censored
from core.forms.extreme import Extreme
from core.forms.interface import Form
from core.forms.ratio import Ratio
from core.forms.regimes import two_regimes
from core.forms.sides import Sides
from core.forms.smooth import Smooth
from core.forms.split import Split
from core.forms.steps import Steps
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling
from core.surrogate.support import Support, few_levels, point_masses
from core.surrogate.untested import Untested

_EXACT = 1e-6
"""A relative held-out error below which the runs show no step or kink."""
_CLEARLY = 10
"""Sides and poles are searched for, so they must lower the held-out error by more than a search can by chance."""
_FEWEST_RUNS = 10

_LOADERS: dict[str, Callable[[SurrogateSpec, InputSpace, Plain], Form]] = {
    "smooth": Smooth.load,
    "steps": Steps.load,
    "split": Split.load,
    "extreme": Extreme.load,
    "ratio": Ratio.load,
}


class Fitted(NamedTuple):
    form: Form
    support: Support
    held_out: Array  # (n, positions) standardised: each run's prediction by the others


def load_form(spec: SurrogateSpec, space: InputSpace, saved: Plain) -> Form:
    return _LOADERS[saved["form"]](spec, space, saved)


def fit_form(
    spec: SurrogateSpec, space: InputSpace, z: Array, told: Array, scaling: Scaling, bounds: Support
) -> Fitted:
    """`told` is in the output's units, shape (n, positions)."""
    rivals = _Rivals(spec, space, z, told, scaling, bounds)
    if told.shape[1] > 1 or not scaling.scale:
        return rivals.plain
    return rivals.in_steps() or rivals.with_masses() or rivals.with_pole() or rivals.in_two_regimes() or rivals.plain


@dataclass(frozen=True, eq=False)
class _Rivals:
    """Each method gives its form if the runs call for it."""

    spec: SurrogateSpec
    space: InputSpace
    z: Array
    outputs: Array  # (n, positions)
    scaling: Scaling
    bounds: Support

    @cached_property
    def plain(self) -> Fitted:
        y = self.scaling.standardise(self.outputs)
        smooth = Smooth.fit(self.spec, self.space, self.z, y, self.scaling.origin)
        return Fitted(smooth, self.bounds, smooth.held_out(y))

    @property
    def told(self) -> Array:
        return self.outputs[:, 0]

    @cached_property
    def y(self) -> Array:
        return self.scaling.standardise(self.told)

    def error(self, held_out: Array) -> float:
        return float(np.mean((self.y - held_out[:, 0]) ** 2))

    def typical_error(self, held_out: Array) -> float:
        """Which a few extreme runs do not rule."""
        return float(np.quantile((self.y - held_out[:, 0]) ** 2, 0.6))

    def in_steps(self) -> Fitted | None:
        if (levels := few_levels(self.space, self.z, self.told, self.bounds)) is None:
            return None
        if levels.tolist() != [0, 1] and self.error(self.plain.held_out) < _EXACT:  # as a sum on a grid may be
            return None
        support = replace(self.bounds, lower=float(levels[0]), upper=float(levels[-1])).with_masses(levels, True)
        steps, held_out = Steps.fit(self.z, self.y, self.scaling.standardise(levels))
        if len(levels) == 2 or self.error(held_out) < 1.5 * self.error(self.plain.held_out):
            return Fitted(steps, support, held_out)
        return self.plain._replace(support=support)

    def with_masses(self) -> Fitted | None:
        if not len(masses := point_masses(self.space, self.z, self.told)):
            return None
        bounds, (least, most) = self.bounds, (self.told.min(), self.told.max())
        ends = {end: float(mass) for end, mass in (("lower", least), ("upper", most)) if mass in masses}
        support = Support(ends.get("lower", bounds.lower), ends.get("upper", bounds.upper))
        support = support.with_masses(sorted({float(masses[0]), *ends.values()}))
        return min(self._around_masses(support, masses[0]), key=lambda found: self.error(found.held_out))

    def _around_masses(self, support: Support, commonest: float) -> Iterator[Fitted]:
        low, high = self.scaling.standardise(np.array([support.lower, support.upper]))
        free = np.count_nonzero((low < self.y) & (self.y < high))
        if commonest in (support.lower, support.upper) and free >= 3:
            smooth, held_out = fit_censored(self.spec, self.space, self.z, self.y, low, high)
            # Noise would bias the runs that it leaves inside.
            if not smooth.noise or free > 0.9 * len(self.y):
                yield Fitted(smooth, support, held_out)
                if self.error(held_out) < _EXACT:
                    return
        free_runs = self.told != commonest
        sides, by_side = self._sides(free_runs)
        # An output that only levels off into its mass is best fitted with the runs there.
        own, whole = (np.sum((self.y - option[:, 0])[free_runs] ** 2) for option in (by_side[1], self.plain.held_out))
        if whole < own and isinstance(self.plain.form, Smooth):
            sides, by_side = Sides(sides.first, self.plain.form), [by_side[0], self.plain.held_out]
        split, held_out = Split.fit(self.z, free_runs, sides, by_side)
        yield Fitted(split, support, np.clip(held_out, low, high))
        # A smooth output may meet one value at many runs, as a product does on the edges of a grid.
        is_enough = self.error(self.plain.held_out) < _EXACT or commonest not in (support.lower, support.upper)
        if is_enough and _CLEARLY**2 * self.error(self.plain.held_out) < self.error(held_out):
            yield self.plain

    def with_pole(self) -> Fitted | None:
        # A design with few levels lets a denominator vanish between them at no cost.
        if len(self.y) < _FEWEST_RUNS or Untested.of(self.space, self.z).inputs(1e-8):
            return None

        plain, usual = self.plain.held_out, self.typical_error(np.full((len(self.y), 1), np.median(self.y)))
        for ratio, held_out in Ratio.options(self.spec, self.space, self.z, self.y, self.scaling.origin):
            error = self.typical_error(held_out)
            # The plain model may itself be of the reciprocal, held back from the pole.
            ties = ratio.linear is None and error < min(_EXACT * usual, _CLEARLY * self.typical_error(plain) + 1e-16)
            wins = _CLEARLY**2 * error < min(self.typical_error(plain), usual / _CLEARLY)
            # A denominator can also hide a few runs that do not fit, by vanishing at them.
            if ties or (wins and _CLEARLY * self.error(held_out) < self.error(plain)):
                return Fitted(ratio, self.bounds, held_out)
        return None

    def in_two_regimes(self) -> Fitted | None:
        plain, support = self.error(self.plain.held_out), self.bounds
        if len(self.y) < _FEWEST_RUNS or plain < 10 * _EXACT:
            return None
        if (second := two_regimes(self.z, self.y, plain)) is None:
            return None
        sides, by_side = self._sides(second)
        given_side = np.where(second[:, None], *by_side[::-1])
        extremes = (self._extreme(Extreme(sides, is_greater), second, by_side) for is_greater in (False, True))
        extreme = min(extremes, key=lambda found: self.error(found.held_out))
        is_as_fine = self.typical_error(extreme.held_out) < _CLEARLY * self.typical_error(given_side) + 1e-20
        # A side with no more runs than hyperparameters fits any values, and here it is trusted far from them.
        is_tested = isinstance(extreme.form, Extreme) and extreme.form.fewest_runs >= 2 * self.space.dimension + 4
        # Here the functions themselves pick the side, so a search has less to gain by chance.
        if np.sqrt(_CLEARLY) * self.error(extreme.held_out) < plain and is_as_fine and is_tested:
            return extreme
        # A few huge values are hard to predict from each other, but spoil one model for all the rest.
        frees_the_rest = _CLEARLY**4 * self.typical_error(given_side) < self.typical_error(self.plain.held_out)
        if _CLEARLY * self.error(given_side) > plain and not frees_the_rest:
            return None
        split, held_out = Split.fit(self.z, second, sides, by_side)
        return Fitted(split, support, held_out) if frees_the_rest or self.error(held_out) < 1.5 * plain else None

    def _extreme(self, extreme: Extreme, second: Mask, by_side: list[Array]) -> Fitted:
        """If its rule nearly holds, it is fitted again to the runs as it sorts them, until they stay."""
        for _ in range(3):
            held_out = extreme.joined(*by_side)
            sorted_so = (held_out == by_side[1])[:, 0]
            is_close = self.error(held_out) < 3 * self.error(self.plain.held_out)
            # A run on the wrong side bends that side, even where the other hides it from the held-out error.
            if not (is_close and 0 < np.mean(sorted_so != second) < 0.2 and 2 < sorted_so.sum() < len(second) - 2):
                break
            sides, by_side = self._sides(second := sorted_so)
            extreme = replace(extreme, sides=sides)
        return Fitted(extreme, self.bounds, extreme.joined(*by_side))

    def _sides(self, second: Mask) -> tuple[Sides, list[Array]]:
        sides = Sides.fit(self.spec, self.space, self.z, self.y, second, self.scaling.origin)
        return sides, sides.held_out(self.z, self.y, second)
