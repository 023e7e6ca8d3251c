"""Subset simulation (Au and Beck): a weighted sample of the standard normal law that reaches into a rare event."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.analysis.integration import normal_sobol
from core.arrays import Array

_CHAIN = 8
"""Each level keeps one point in this many, and grows a Markov chain of this length from it."""
_RAREST = 1e-12
_ENOUGH = 0.004
"""An event with this share of the first, quasi-random level is measured better there than by any chain."""


class Population(NamedTuple):
    scores: Array  # (m, d)
    weights: Array  # (m,) they sum to 1
    margins: Array  # (m,)

    @property
    def probability(self) -> float:
        return float(self.weights @ (self.margins < 0))


def populate(
    margin: Callable[[Array], Array], dimension: int, log2_points: int, rng: np.random.Generator
) -> Population:
    """The event is `margin` < 0. Each level stands for the band between its own threshold and the next."""
    scores = normal_sobol(dimension, log2_points, rng)
    margins, mass, step, bands = margin(scores), 1.0, 0.6, []
    count = len(scores)
    while mass > _RAREST and np.mean(margins < 0) < (max(_ENOUGH, 200 / count) if mass == 1 else 1 / _CHAIN):
        order = np.argsort(margins, kind="stable")
        seeds, rest = order[: count // _CHAIN], order[count // _CHAIN :]
        threshold = margins[rest[0]]
        if margins[seeds[-1]] == threshold and np.mean(margins == threshold) > 0.01:  # a plateau: no way further down
            break
        bands.append(Population(scores[rest], np.full(len(rest), mass / count), margins[rest]))
        chain, accepted = [(scores[seeds], margins[seeds])], 0.0
        for _ in range(_CHAIN):
            current, value = chain[-1]
            # This proposal keeps the normal law in any dimension, so only the threshold can refuse it.
            proposed = np.sqrt(1 - step**2) * current + step * rng.standard_normal(current.shape)
            inside = (found := margin(proposed)) < threshold
            chain.append((np.where(inside[:, None], proposed, current), np.where(inside, found, value)))
            accepted += inside.mean() / _CHAIN
        scores, margins = (np.concatenate(part) for part in zip(*chain[1:], strict=True))
        mass, step = mass / _CHAIN, min(step * np.exp(accepted - 0.45), 0.99)
    bands.append(Population(scores, np.full(count, mass / count), margins))
    return joined(bands)


def joined(parts: list[Population]) -> Population:
    scores, weights, margins = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Population(scores, weights / weights.sum(), margins)
