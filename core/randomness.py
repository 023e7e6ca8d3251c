"""Independent random streams from one seed, so that no use of randomness shifts another."""

from enum import IntEnum

import numpy as np

from core.arrays import Array, Indices


class Stream(IntEnum):
    INITIAL_DESIGN = 0
    SEQUENCE = 1
    CANDIDATES = 2
    INTEGRATION = 3
    DRAWS = 4
    SUBSET = 5
    PROJECTIONS = 6
    UNTESTED = 7


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, index)))


def systematic(chances: Array, count: int) -> tuple[Indices, Array]:
    """`count` evenly spread draws by `chances`, which sum to 1: the entries drawn, and each one's weight in a sum."""
    drawn = np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count)
    chosen, repeats = np.unique(np.minimum(drawn, len(chances) - 1), return_counts=True)
    return chosen, repeats / (count * chances[chosen])
