"""Independent random streams from one seed, so that no use of randomness shifts another."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    INITIAL_DESIGN = 0
    SEQUENCE = 1
    CANDIDATES = 2
    INTEGRATION = 3
    DRAWS = 4
    SUBSET = 5
    PROJECTIONS = 6


def generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, index)))
