"""How a quantity changes along each input, with the others at their medians."""

from typing import NamedTuple

import numpy as np

from core.analysis.quantity import Quantity
from core.arrays import Array

_POINTS = 41
_REACH = 2.576
"""In normal scores: the middle 99% of each input's law."""


class Curve(NamedTuple):
    x: Array
    mean: Array
    std: Array


def response_curves(quantity: Quantity) -> list[Curve]:
    space, curves = quantity.model.space, []
    medians = space.from_correlated(np.zeros((1, space.dimension)))
    for axis, law in enumerate(space.marginals):
        low, high = law.from_score(np.array([-_REACH, _REACH]))
        x = np.unique(law.restore(np.linspace(low, high, _POINTS)))
        z = medians.repeat(len(x), axis=0)
        z[:, axis] = law.standardise(x)
        curves.append(Curve(x, quantity.at(z, np.zeros((len(x), 1))), quantity.std(z)))
    return curves
