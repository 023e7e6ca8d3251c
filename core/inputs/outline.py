"""An input law's shape, for a picture."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from core.arrays import Array
from core.inputs.continuous import Continuous
from core.inputs.marginal import Marginal

_MOST_BARS = 40


class Outline(NamedTuple):
    x: Array
    density: Array  # or each bar's probability
    discrete: bool


def outline(law: Marginal) -> Outline:
    if isinstance(law, Continuous):
        scores = np.linspace(-3.3, 3.3, 200)
        edges = law.restore(law.from_score(scores))
        with np.errstate(all="ignore"):
            return Outline(edges[1:] / 2 + edges[:-1] / 2, np.diff(ndtr(scores)) / np.diff(edges), False)
    z, weights = law.quadrature()
    if len(z) <= _MOST_BARS:
        return Outline(law.restore(z), weights, True)
    masses, edges = np.histogram(z, _MOST_BARS, weights=weights)
    return Outline(np.interp((edges[1:] + edges[:-1]) / 2, z, law.restore(z)), masses, True)
