"""Space-filling designs in the unit cube."""

from functools import lru_cache

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from core.arrays import Array
from core.randomness import Stream, generator

_MAXIMIN_WORK = 2e7
_MAXIMIN_TRIES = 32
_SEQUENCE_BLOCK = 256


def latin_hypercube(count: int, dimension: int, rng: np.random.Generator) -> Array:
    return qmc.LatinHypercube(dimension, rng=rng).random(count)


def spread_latin_hypercube(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Of several Latin hypercubes, the one whose closest two points are farthest apart."""
    tries = min(int(_MAXIMIN_WORK / (count**2 * dimension)), _MAXIMIN_TRIES)
    if tries < 2 or count < 2:
        return latin_hypercube(count, dimension, rng)
    designs = (latin_hypercube(count, dimension, rng) for _ in range(tries))
    return max(designs, key=lambda design: pdist(design).min())


def sequence_point(position: int, dimension: int, initial_size: int, seed: int) -> Array:
    """A point of a study's endless design: a Latin hypercube, then a scrambled Sobol sequence."""
    if position < initial_size:
        return _initial_design(initial_size, dimension, seed)[position]
    block, offset = divmod(position - initial_size, _SEQUENCE_BLOCK)
    return _sobol_block(block, dimension, seed)[offset]


@lru_cache(maxsize=16)
def _initial_design(count: int, dimension: int, seed: int) -> Array:
    return spread_latin_hypercube(count, dimension, generator(seed, Stream.INITIAL_DESIGN))


@lru_cache(maxsize=16)
def _sobol_block(block: int, dimension: int, seed: int) -> Array:
    sequence = qmc.Sobol(dimension, rng=generator(seed, Stream.SEQUENCE))
    if block:
        sequence.fast_forward(block * _SEQUENCE_BLOCK)
    return sequence.random(_SEQUENCE_BLOCK)
