"""The probability that a quantity passes a threshold, however rare that is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from core.analysis.estimates import SCRAMBLES, TUNING_ALLOWANCE, Estimates, Reach, affordable_log2, scramble_error
from core.analysis.quantity import Quantity, Threshold
from core.analysis.subset import joined, populate
from core.arrays import Array
from core.randomness import Stream, generator, systematic
from core.surrogate.output import OutputModel

_DOUBT = 3.0
"""In standard deviations: how far the search for doubtful points looks past the model's mean."""
_DOUBTFUL_POINTS = 2048
_DRAWS = 200
_MAYBE_FAILING = 0.35
"""The chance of a failed run above which a point counts as one where the solver fails."""


class Probability(NamedTuple):
    estimate: Estimates
    reach: Reach  # the part of the interval that more runs would narrow


def probability(
    quantity: Quantity, threshold: Threshold, seed: int, failures: OutputModel | None = None
) -> Probability:
    """`failures` models where the solver fails. If given, that region counts as past the threshold."""
    model, d = quantity.model, quantity.model.space.dimension
    if model.scaling.scale == 0 and failures is None:
        value = np.array(float(threshold.margin(quantity.of(np.zeros((1, model.size))))[0] < 0))
        unseen = min(3 / len(model.rows), 1)  # the rule of three
        reach = Reach(unseen * value, unseen * (1 - value))
        return Probability(reach.around(value, 0), reach)

    def margin(scores: Array, doubt: float = 0) -> Array:
        z = model.space.from_scores(scores[:, :d])
        margins = threshold.margin(quantity.at(z, scores[:, d:])) - (doubt * quantity.std(z) if doubt else 0)
        if failures is None:
            return margins
        return np.minimum(margins / (model.scaling.scale or 1), _MAYBE_FAILING - failures.mean(z)[:, 0])

    rng = generator(seed, Stream.DRAWS)
    reach = _surrogate_reach(quantity, threshold, margin, rng)
    cost = model.cost + 60 * d + (failures.cost if failures else 0)
    levels = len(populate(margin, d + 1, 10, rng).weights) / 2**10
    log2_points, rng = affordable_log2(cost * levels, 1.5, 11, 16), generator(seed, Stream.INTEGRATION)
    populations = (populate(margin, d + 1, log2_points, rng) for _ in range(SCRAMBLES))
    found, finest = np.array([(population.probability, population.weights.min()) for population in populations]).T
    # No point past the threshold only shows that the event is rarer than the points resolve.
    error = scramble_error(found) + 3 * finest.max() / SCRAMBLES
    return Probability(reach.around(found.mean(), error).map(lambda ends: np.clip(ends, 0, 1)), reach)


def _surrogate_reach(
    quantity: Quantity, threshold: Threshold, margin: Callable[..., Array], rng: np.random.Generator
) -> Reach:
    """How much probability posterior draws move across the threshold, each way."""
    model, d = quantity.model, quantity.model.space.dimension
    searches = (margin, lambda scores: margin(scores, _DOUBT))  # the second finds a failure mode that the mean lacks
    scores, weights, _ = joined([populate(search, d + 1, 11 if model.size == 1 else 9, rng) for search in searches])
    z = model.space.from_scores(scores[:, :d])
    distance = np.abs(threshold.margin(quantity.at(z, scores[:, d:]))) / (TUNING_ALLOWANCE * quantity.std(z) + 1e-300)
    doubt = weights * ndtr(-np.minimum(distance, 30) / 1.2)
    chosen, stands_for = systematic(doubt / doubt.sum(), min(_DOUBTFUL_POINTS, 2**22 // model.size))
    mass = weights[chosen] * np.minimum(stands_for, len(z))

    noise = scores[chosen, d:] if quantity.includes_noise else None
    mean = model.values(z[chosen], noise)
    draws = (mean + TUNING_ALLOWANCE * error for error in model.deviations(z[chosen], _DRAWS, rng, noise))
    past = np.array([mass @ (threshold.margin(quantity.of(values)) < 0) for values in (mean, *draws)])
    low, high = np.quantile(past[1:] - past[0], [0.02, 0.98])
    return Reach(np.maximum(-low, 0), np.maximum(high, 0))
