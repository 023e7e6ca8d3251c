"""A smooth model for each of an output's two regimes."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Array, Mask, Plain
from core.forms.smooth import Smooth
from core.inputs.space import InputSpace
from core.surrogate.interface import SurrogateSpec
from core.surrogate.scaling import Scaling


class Sides(NamedTuple):
    first: Smooth
    second: Smooth

    @classmethod
    def fit(
        cls, spec: SurrogateSpec, space: InputSpace, z: Array, y: Array, second: Mask, origin: float | None
    ) -> Self:
        def side(rows: Mask) -> Smooth:
            smooth = Smooth.fit_scalar(spec, space, z[rows], y[rows], origin).tested_among(z)
            if rows.sum() > 2 or (rows.sum() == 2 and np.ptp(y[rows]) == 0):
                return smooth
            # One or two values do not show how a side varies, so it may by as much as it differs from the other.
            unknown = np.full(1, (y[rows].mean() - y[~rows].mean()) ** 2 / 4)
            return replace(smooth, components=replace(smooth.components, cut_variance=unknown))

        return cls(side(~second), side(second))

    def held_out(self, z: Array, y: Array, second: Mask) -> list[Array]:
        """Each side's prediction of every run, made without that run."""
        predictions = [side.mean(z) for side in self]
        for side, prediction, rows in zip(self, predictions, (~second, second), strict=True):
            prediction[rows] = side.held_out(y[rows, None])
        return predictions

    @property
    def cost(self) -> int:
        return self.first.cost + self.second.cost

    def describe(self, scaling: Scaling, kind: str, summary: str) -> Plain:
        """The side with more runs stands for the whole, unless it is a point mass."""
        sides = sorted(self, key=lambda side: -len(side.z) * side.components.spread.any())
        main, other = (side.describe(scaling, kind) for side in sides)
        return main | {
            "summary": f"{summary} {main.get('summary', '').replace('The output is', 'One is')}".strip(),
            "other_side": other,
        }

    def saved(self) -> list[Plain]:
        return [side.saved() for side in self]

    @classmethod
    def load(cls, spec: SurrogateSpec, space: InputSpace, saved: list[Plain]) -> Self:
        return cls(*(Smooth.load(spec, space, side) for side in saved))
