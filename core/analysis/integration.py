"""Randomised quasi-Monte Carlo rules for integrals over the input law."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from core.arrays import Array, Indices, in_blocks
from core.inputs.space import InputSpace

_MOST_CELLS = 4_000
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
    """The probability of the points that lie nearest to each row of `z`. Of very many rows, some stand for all.

    Repeats of a point share its cell.
    """
    rule, cells = _cell_rule(space), np.random.default_rng(0).permutation(len(z))[:_MOST_CELLS]
    nearest = cells[nearest_rows(rule.z, z[cells])]
    _, point, repeats = np.unique(z @ np.sqrt(np.arange(2.0, z.shape[1] + 2)), return_inverse=True, return_counts=True)
    return (np.bincount(point[nearest], rule.weights, len(repeats)) / repeats)[point]


@lru_cache(maxsize=4)
def _cell_rule(space: InputSpace) -> Rule:
    return sobol_rule(space, 12, np.random.default_rng(0))


def nearest_rows(points: Array, z: Array) -> Indices:
    """By a matrix product, which is faster than the distances themselves."""
    halves = np.sum(z**2, axis=1) / 2
    return in_blocks(lambda block: (halves - block @ z.T).argmin(axis=1), points, len(z)).astype(int)
