"""Runs that look for a failure mode in the directions that no run has tested.

A model that fits one mode exactly says nothing of another. A hidden mode is taken as a half-space of the normal
scores, just far enough out to add a tenth to the probability. A run inside that half-space has tested it.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from core.arrays import Array
from core.inputs.space import InputSpace

_MATTERS = 0.1
_PAST = 1.5
"""In normal scores: how far past a half-space's edge a probe goes. Further would test more, at less physical inputs."""
_FARTHEST = 6.0
_DIRECTIONS = 600
_LEFT_UNTESTED = 0.05
_MOST_PROBES = 24
_MANY_INPUTS = 10


def next_probe(space: InputSpace, z: Array, probability: float, design_size: int) -> Array | None:
    """The point that tests the most of what the runs `z` have not, or None once enough is tested."""
    edge = min(-float(ndtri(max(_MATTERS * min(probability, 1 - probability), 1e-15))), _FARTHEST)
    directions, reach = _directions(space.dimension), edge + _PAST
    scores = space.to_scores(z)
    # No run can test a direction in which the inputs end sooner, as a discrete one does.
    # Of many inputs, all at their medians is a point unlike any other, which would mislead the model.
    others = np.random.default_rng(1).standard_normal(directions.shape) * (space.dimension > _MANY_INPUTS)
    candidates = space.from_scores(np.where(directions != 0, reach * directions, others))
    tests = space.to_scores(candidates) @ directions.T > edge
    # Near an input's bound, rounding a probe moves its score far. It has been run all the same.
    is_run = cdist(candidates, z).min(axis=1) < 0.01
    possible = tests.any(axis=0)
    untested = possible & ~np.vstack([scores @ directions.T > edge, tests[is_run]]).any(axis=0)
    spent = np.count_nonzero(np.max(scores[design_size:] @ directions.T, axis=1, initial=0) > edge + _PAST / 2)
    if untested.sum() <= _LEFT_UNTESTED * possible.sum() or spent >= _MOST_PROBES:
        return None
    return candidates[[np.argmax(tests[:, untested].sum(axis=1))]]


def _directions(dimension: int) -> Array:
    """Unit vectors. A mode seldom depends much on more than a few inputs, so each has one to four."""
    rng = np.random.default_rng(0)
    ranks = rng.random((_DIRECTIONS, dimension)).argsort(axis=1)
    directions = rng.standard_normal(ranks.shape) * (ranks < rng.integers(1, 5, (_DIRECTIONS, 1)))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)
