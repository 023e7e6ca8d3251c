"""The probability that a quantity passes a threshold, however rare that is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from core.analysis.direct import binomial_ends, distrust, widened
from core.analysis.estimates import SCRAMBLES, Estimates, Reach, affordable_log2, scramble_error
from core.analysis.failures import FailingRegion
from core.analysis.quantity import Quantity, Threshold
from core.analysis.subset import joined, populate
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator, systematic
from core.surrogate.output import OutputModel

_DOUBT = 3.0
"""In standard deviations: how far the search for doubtful points looks past the model's mean."""
_DOUBTFUL_POINTS = 2048
_DRAWS = 200


class Probability(NamedTuple):
    estimate: Estimates
    reach: Reach  # the part of the interval that more runs would narrow


def probability(
    quantity: Quantity, threshold: Threshold, seed: int, failing: FailingRegion | None = None
) -> Probability:
    """The region where the solver is `failing`, if given, counts as past the threshold."""
    model = quantity.model
    event, past_limits = _Event(quantity, threshold, model.space, failing), threshold.margin(np.array(model.limits)) < 0
    if failing is None and (model.scaling.scale == 0 or past_limits[0] == past_limits[1]):
        value = np.array(float(threshold.margin(quantity.of(np.zeros((1, model.size))))[0] < 0))
        unseen = _unseen_share(model, threshold)
        reach = Reach(unseen * value, unseen * (1 - value))
        return Probability(reach.around(value, 0), reach)

    value, error = event.integrated(seed)
    modelled = Reach(value, 1 - value).around(value, 0) if model.untested.is_open else event.sampled(value, seed)
    if share := distrust(model):
        modelled = _with_runs(modelled, quantity, threshold, share)
    reach = Reach(value - modelled.lower, modelled.upper - value)
    estimate = reach.around(value, error)
    for space in model.space.other_tails():
        other, error = replace(event, space=space).integrated(seed)
        ends = reach.around(other, error)[1:]
        estimate = widened(estimate, np.array(ends), 1.0)
    return Probability(estimate.map(lambda ends: np.clip(ends, 0, 1)), reach)


def _unseen_share(model: OutputModel, threshold: Threshold) -> float:
    """What could lie across a threshold that the model never reaches: nothing past a bound or a clip."""
    lower, upper = model.bounds
    if model.scaling.scale and not model.untested.is_open:
        lower, upper = model.limits
        if model.support.is_discrete and (lower, upper) != (0, 1):  # a further level may not have shown yet
            lower, upper = 0 if lower == 0 else model.bounds[0], model.bounds[1]
    if len(set(threshold.margin(np.array([lower, upper])) < 0)) == 1:
        return 0.0
    return 1.0 if model.untested.is_open else min(3 / len(model.rows), 1)  # the rule of three


def _with_runs(estimate: Estimates, quantity: Quantity, threshold: Threshold, share: float) -> Estimates:
    model = quantity.model
    assert model.y is not None
    trials = float(1 / (model.masses @ model.masses))
    seen = min(float(model.masses @ (threshold.margin(quantity.of(model.y[:, None])) < 0)), 1)
    # The runs alone say little of a tail that holds less than one run's share of the probability.
    rarity = min(estimate.upper, 1 - estimate.lower) * trials
    return widened(estimate, binomial_ends(seen, trials), share * min(float(rarity), 1) ** 2)


@dataclass(frozen=True, eq=False)
class _Event:
    """Its points are independent normal scores: one for each input, and a last one for the noise."""

    quantity: Quantity
    threshold: Threshold
    space: InputSpace
    failing: FailingRegion | None

    def margin(self, scores: Array, doubt: float = 0) -> Array:
        """Negative in the event. `doubt` widens it by that many of the model's standard deviations."""
        quantity, model, threshold = self.quantity, self.quantity.model, self.threshold
        z = self.space.from_scores(scores[:, :-1])
        margins = threshold.margin(quantity.at(z, scores[:, -1:]))
        if doubt:
            margins -= doubt * quantity.std(z)
        elif model.size == 1 and not model.is_plain:  # the values may be flat right up to the event
            strictly = 1e-13 if threshold.below is None else -1e-13
            level = model.scaling.standardise(np.array(threshold.level)).item() + strictly
            excess = model.form.excess(z, level, scores[:, -1:] if quantity.includes_noise else None)[:, 0]
            margins = np.where(margins < 0, -1, 1) * np.clip(np.abs(excess), 1e-20, 1e20) * model.scaling.scale
        if self.failing is None:
            return margins
        boundary = self.failing.boundary
        inside = boundary.mean(z) + (doubt * boundary.std(z) if doubt else 0)
        return np.minimum(margins / (model.scaling.scale or 1), -inside)

    def integrated(self, seed: int) -> tuple[Array, float]:
        """The probability under the likeliest simulator, and the half-width of the integration's interval."""
        d, rng = self.space.dimension, generator(seed, Stream.INTEGRATION)
        cost = self.quantity.model.cost + 60 * d + (self.failing.boundary.cost if self.failing else 0)
        levels = len(populate(self.margin, d + 1, 10, rng).weights) / 2**10
        log2_points = affordable_log2(cost * levels, 1.5, 11, 16)
        populations = (populate(self.margin, d + 1, log2_points, rng) for _ in range(SCRAMBLES))
        found, finest = np.array([(each.probability, each.weights.min()) for each in populations]).T
        # No point past the threshold only shows that the event is rarer than the points resolve.
        return np.minimum(found.mean(), 1), float(scramble_error(found) + 3 * finest.max() / SCRAMBLES)

    def sampled(self, value: Array, seed: int) -> Estimates:
        """The interval from how much probability posterior samples move across the threshold."""
        quantity, model, rng = self.quantity, self.quantity.model, generator(seed, Stream.DRAWS)
        scores, mass = self._doubtful_points(rng)
        z, noise = self.space.from_scores(scores[:, :-1]), scores[:, -1:] if quantity.includes_noise else None
        values = chain([model.values(z, noise)], model.samples(z, _DRAWS, rng, noise))
        past = np.array([self.threshold.margin(quantity.of(each)) < 0 for each in values])
        if self.failing:
            past |= np.vstack([self.failing.boundary.mean(z), self.failing.boundary.samples(z, _DRAWS, rng)]) > 0
        # Of 200 samples, these two hold 95% of further ones.
        low, middle, high = np.clip(value + np.quantile(past[1:] @ mass - past[0] @ mass, [0.02, 0.5, 0.98]), 0, 1)
        # Errors mostly add to a tail. That shift is itself in doubt, so the interval also holds without it.
        if middle > value:
            low = min(low, low * value / middle)
        elif middle < value:
            high = max(high, 1 - (1 - high) * (1 - value) / (1 - middle))
        return Estimates(value, np.minimum(low, value), np.maximum(high, value))

    def _doubtful_points(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Those that may lie on either side of the threshold, and the probability that each stands for."""
        quantity, model = self.quantity, self.quantity.model
        # The second search finds a failure mode that the mean lacks.
        searches: list[Callable[[Array], Array]] = [self.margin, lambda scores: self.margin(scores, _DOUBT)]
        log2_points = 11 if model.size == 1 else 9
        scores, weights, _ = joined([populate(s, self.space.dimension + 1, log2_points, rng) for s in searches])
        chances = np.ones(len(weights))  # at a jump no variance says where the doubt lies, so every level has its share
        if model.is_continuous:
            z = self.space.from_scores(scores[:, :-1])
            with np.errstate(over="ignore"):
                distance = np.abs(self.threshold.margin(quantity.at(z, scores[:, -1:]))) / (quantity.std(z) + 1e-300)
            if self.failing:
                distance = np.minimum(distance, np.abs(self.failing.boundary.mean(z)) / self.failing.boundary.std(z))
            chances = weights * ndtr(-np.minimum(distance, 30) / 2)  # wider than any posterior sample
        count = min(_DOUBTFUL_POINTS * (1 if model.is_continuous else 2), 2**22 // model.size)
        chosen, stands_for = systematic(chances / chances.sum(), count)
        return scores[chosen], weights[chosen] * np.minimum(stands_for, len(weights))
