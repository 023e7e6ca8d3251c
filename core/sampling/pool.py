"""The candidate points that a criterion chooses from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from core.analysis.subset import joined, populate
from core.arrays import Array
from core.inputs.designs import latin_hypercube
from core.inputs.space import InputSpace
from core.randomness import Stream, generator

CANDIDATES = 10_000
_STRETCH = 1.4


class Pool(NamedTuple):
    z: Array  # (m, d)
    mass: Array  # (m,) the probability that each stands for


def law_pool(space: InputSpace, seed: int) -> Pool:
    """The paper's: a Latin hypercube from the input law."""
    unit = latin_hypercube(CANDIDATES, space.dimension, generator(seed, Stream.CANDIDATES))
    return Pool(space.from_unit_cube(unit), np.full(CANDIDATES, 1 / CANDIDATES))


def wide_pool(space: InputSpace, seed: int) -> Pool:
    """Half of the points are pushed towards the edges and into the tails, from where a run often tells more."""
    unit = latin_hypercube(CANDIDATES, space.dimension, generator(seed, Stream.CANDIDATES))
    score = ndtri(np.clip(unit, 1e-12, 1 - 1e-12))
    stretch = np.array([_STRETCH if m.unbounded else 1.25 * _STRETCH for m in space.marginals])
    score[::2] *= stretch
    log_ratio = np.sum(score**2 * (1 - stretch**-2) / 2 - np.log(stretch), axis=1)  # of the two halves' densities
    mass = expit(-log_ratio)
    return Pool(space.from_scores(score), mass / mass.sum())


def boundary_pool(
    space: InputSpace, margins: list[Callable[[Array], Array]], wide: Pool, rng: np.random.Generator
) -> Pool:
    """Points that reach down to where each of `margins` turns negative, beside some from all over."""

    def of_scores(margin: Callable[[Array], Array], scores: Array) -> Array:
        return margin(space.from_scores(scores))

    found = joined([populate(partial(of_scores, margin), space.dimension, 11, rng) for margin in margins])
    kept, spread = rng.permutation(len(found.weights))[: CANDIDATES * 3 // 4], CANDIDATES // 4
    masses = [part / part.sum() for part in (found.weights[kept], wide.mass[:spread])]
    return Pool(np.vstack([space.from_scores(found.scores[kept]), wide.z[:spread]]), np.concatenate(masses) / 2)
