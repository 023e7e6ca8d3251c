"""Decides whether a study has reached its `stop.tolerance`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.analysis.moments import moments
from core.analysis.probability import probability
from core.analysis.quantity import Threshold
from service.store.dataset import Dataset
from service.store.studies import Study

_CHECK_GROWTH = 1.12
"""A check costs a full fit. Checking seldom also gives a lucky estimate fewer chances to end the study."""
_LARGEST_SAMPLING_ERROR = 0.3
"""Of a probability. Past this, the sample has found the event too seldom to measure the model's part."""


class Verdict(NamedTuple):
    checked_runs: int
    converged: bool


def verdict(study: Study, data: Dataset, has_probed: Callable[[], bool]) -> Verdict:
    """`has_probed` tells whether the directions in which a failure mode could hide have been tested."""
    stop, runs = study.definition.stop, len(data.completed())
    last = Verdict(study.checked_runs, study.converged)
    due = (
        runs != last.checked_runs
        if last.converged
        else not last.checked_runs <= runs < _CHECK_GROWTH * last.checked_runs
    )
    if stop is None or not due:
        return last
    fittable = data.fittable()
    if isinstance(threshold := study.definition.sampling, Threshold):
        name = study.definition.selected(threshold)
        if not has_probed():
            return Verdict(0, False)  # due again as soon as they have
        return Verdict(runs, name in fittable and _probability_is_within(stop.tolerance, data, name, threshold))
    leading = stop.outputs or study.definition.default_leaders
    return Verdict(runs, all(name in fittable and _is_within(stop.tolerance, data, name) for name in leading))


def _probability_is_within(tolerance: float, data: Dataset, output: str, threshold: Threshold) -> bool:
    margins = threshold.margin(threshold.pick(data.outputs[output]))
    if not (np.any(margins < 0) and np.any(margins >= 0)):  # the model alone does not show that there is a boundary
        return False
    quantity = data.quantity(output, data.fit(output), threshold)
    (value, lower, upper), reach = probability(quantity, threshold, data.definition.seed)
    # What is left once the model's part is small is the sampling's error, which no further run lowers.
    whole = max(value - lower, upper - value)
    is_settled = 3 * max(reach) <= tolerance * value and whole <= _LARGEST_SAMPLING_ERROR * value
    return bool(value > 0 and (whole <= tolerance * value or is_settled))


def _is_within(tolerance: float, data: Dataset, output: str) -> bool:
    """Both ends of the intervals of mean and standard deviation. A field is judged by the norms over its positions."""
    definition = data.definition
    model = data.fit(output)
    if model.scaling.scale == 0:  # a few equal values do not show that an output is constant
        return len(model.rows) >= 1 / tolerance and not model.untested.far_share
    value, lower, upper = moments(model, definition.seed).map(lambda rows: rows[:2] / model.scaling.scale)
    reach = np.linalg.norm(np.maximum(value - lower, upper - value), axis=1)
    return bool(reach.max() <= tolerance * np.linalg.norm(value[1]))
