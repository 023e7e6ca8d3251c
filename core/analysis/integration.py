"""Randomised quasi-Monte Carlo rules for integrals over the input law."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri
from scipy.stats import qmc

from core.arrays import Array, in_blocks
from core.inputs.space import InputSpace

_STRETCH = {1: 2.0, 2: 1.8, 3: 1.4, 4: 1.25}
"""By the number of unbounded inputs. With more of them, the spread of the weights costs more than it gains."""


@dataclass(frozen=True, eq=False)
class Rule:
    z: Array  # (m, d)
    weights: Array  # (m,) they sum to 1
    noise: Array  # (m, 1) standard normal, as one more input


def sobol_rule(space: InputSpace, log2_points: int, rng: np.random.Generator) -> Rule:
    """Unbounded inputs are stretched and weighted back, so that the tails, which rule high moments, are seen."""
    scores = normal_sobol(space.dimension + 1, log2_points, rng)
    unbounded = [i for i, marginal in enumerate(space.marginals) if marginal.unbounded]
    stretch = _STRETCH.get(len(unbounded), 1.0)
    weights = np.exp((1 - stretch**2) / 2 * np.sum(scores[:, unbounded] ** 2, axis=1))
    scores[:, unbounded] *= stretch
    return Rule(space.from_scores(scores[:, :-1]), weights / weights.sum(), scores[:, -1:])


def normal_sobol(dimension: int, log2_points: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points as independent standard normal numbers. Half a step keeps them off 0."""
    return ndtri(qmc.Sobol(dimension, rng=rng).random_base2(log2_points) + 2.0**-31)


def cell_masses(space: InputSpace, z: Array) -> Array:
    """The probability of the points that lie nearest to each row of `z`."""
    rule = sobol_rule(space, 12, np.random.default_rng(0))
    nearest = in_blocks(lambda block: cdist(block, z).argmin(axis=1), rule.z, len(z))
    return np.bincount(nearest.astype(int), rule.weights, len(z)).astype(float)
