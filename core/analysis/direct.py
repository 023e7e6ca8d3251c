"""Intervals from the runs alone, each weighed by the input probability nearest to it.

A model that predicts held-out runs poorly may have the wrong shape, and then its own posterior is no guide. So the
worse it is, the further each of its intervals grows towards one that needs no model.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betaincinv

from core.analysis.estimates import Estimates
from core.arrays import Array
from core.surrogate import widths
from core.surrogate.output import OutputModel

GOOD_RELATIVE_MSE = 0.01
_RESAMPLES = 200


def distrust(model: OutputModel) -> float:
    """From 0 for a model that is good, or has only noise left, to 1 for one that adds nothing to the runs."""
    if model.y is None:
        return 0.0
    misfit = min(model.accuracy.held_out_bound, widths.HELD_OUT_EXCESS * model.relative_mse)
    misfit -= widths.NOISE_MARGIN * model.noise_share
    return float(np.sqrt(np.clip((misfit - GOOD_RELATIVE_MSE) / widths.UNMODELLED_ERROR, 0, 1)))


def widened(estimates: Estimates, ends: Array, share: float) -> Estimates:
    """Each end moves `share` of the way to that of `ends`, the lower and the upper, if that lies further out."""
    value, (lower, upper) = estimates.value, ends
    return Estimates(
        value,
        np.minimum(estimates.lower, value + share * (lower - value)),
        np.maximum(estimates.upper, value + share * (upper - value)),
    )


def bootstrap(model: OutputModel, statistic: Callable[[Array, Array], Array], rng: np.random.Generator) -> Array:
    """The lower and upper ends for a `statistic` of standardised values and their weights.

    A Bayesian bootstrap (Rubin 1981), with half a run's weight past each extreme for what no run has reached.
    """
    assert model.y is not None
    y, effective = model.y, 1 / (model.masses @ model.masses)
    inner = np.quantile(y, [0.1, 0.9])
    beyond = model.support.clip(2 * np.array([y.min(), y.max()]) - inner, model.scaling)
    values, shapes = np.r_[y, beyond], np.r_[model.masses * effective, 0.5, 0.5]
    found = [
        statistic(values, weights / weights.sum()) for weights in rng.gamma(shapes, size=(_RESAMPLES, len(shapes)))
    ]
    return np.quantile(found, [0.025, 0.975], axis=0)


def binomial_ends(share: float, trials: float) -> Array:
    """Clopper and Pearson's (1934) 95% interval."""
    hits, misses = share * trials, (1 - share) * trials
    lower = betaincinv(hits, misses + 1, 0.025) if hits > 0 else 0.0
    return np.array([lower, betaincinv(hits + 1, misses, 0.975) if misses > 0 else 1.0])
