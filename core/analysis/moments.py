"""Mean, standard deviation, skewness and kurtosis, at each position of an output."""

import numpy as np

from core.analysis.direct import bootstrap, distrust, widened
from core.analysis.estimates import SCRAMBLES, Estimates, affordable_log2, scramble_error, surrogate_reach
from core.analysis.integration import sobol_rule
from core.arrays import BLOCK_VALUES, Array
from core.compiled import compiled
from core.randomness import Stream, generator
from core.surrogate import widths
from core.surrogate.output import OutputModel

_SHRINKAGE_SHAPE = np.array([[1], [1], [6], [24]])
"""Of each moment. An error shaped like the Hermite polynomial of degree k − 1 moves skewness and kurtosis by k!."""
_MOST_POSITIONS = 12_000
"""At a time, which bounds the memory."""
_ROUNDING = 1e-12
_LEAST = np.array([[-np.inf], [0], [-np.inf], [1]])


def moments(model: OutputModel, seed: int, noisy: bool = True) -> Estimates:
    """Each array has shape (4, positions). Kurtosis is 3 for a normal law. `noisy` includes the noise."""
    if model.size > _MOST_POSITIONS:
        parts = np.array_split(np.arange(model.size), -(-model.size // _MOST_POSITIONS))
        return Estimates(*np.concatenate([moments(model.at(part), seed, noisy) for part in parts], axis=2))
    noisy = noisy and model.is_noisy
    rng = generator(seed, Stream.DRAWS)
    rule = sobol_rule(model.space, 12 if model.size <= 8 else 9, rng)
    centre = rule.weights @ model.values(rule.z, None)
    reach = surrogate_reach(
        model, rule.z, lambda values: weighted_moments(values, rule.weights, centre), rng, rule.noise if noisy else None
    )

    most = affordable_log2(model.cost + 30 * model.space.dimension, 0.5, 9, 17)
    for log2_points in range(max(most - 4, 9 + (most - 9) % 2), most + 1, 2):
        value, error = _integrate(model, log2_points, centre, seed, noisy)
        if np.mean(error > np.maximum(np.maximum(*reach), 1e-5)) < 0.1:  # the surrogate's error is the larger
            break
    if expansion := model.expansion():
        value[:2] = expansion.coefficients[0], np.linalg.norm(expansion.coefficients[1:], axis=0)
        error[:2] = 0
    error += widths.SHRINKAGE * _SHRINKAGE_SHAPE * model.form.resolution
    error += _ROUNDING * (value[1] > 0)

    def in_units(standardised: Array) -> Array:
        mean, std, *shape = np.maximum(standardised, _LEAST)
        varies = model.scaling.scale * value[1] > 0
        with np.errstate(over="ignore"):
            return np.vstack([model.scaling.restore(mean), model.scaling.scale * std, np.where(varies, shape, np.nan)])

    found = reach.around(value, error)
    if share := distrust(model):
        ends = bootstrap(model, lambda y, weights: weighted_moments(y[:, None], weights, centre), rng)
        found = widened(found, ends, share)
    found = found.map(in_units)
    if model.has_pole:
        return found.opened()
    if model.untested.is_open:
        found = found.opened().map(lambda ends: np.maximum(ends, _LEAST))
    found = found.map(lambda ends: np.vstack([np.clip(ends[:1], *model.bounds), ends[1:]]))
    return found.map(lambda ends: np.where(np.isnan(found.value), np.nan, ends))


def weighted_moments(values: Array, weights: Array, centre: Array) -> Array:
    """Of each column, shape (4, columns). `centre` is near their means, so that no digits cancel."""
    return _from_power_sums(_power_sums(np.ascontiguousarray(values), weights, centre), centre)


def _integrate(model: OutputModel, log2_points: int, centre: Array, seed: int, noisy: bool) -> tuple[Array, Array]:
    """The moments of the posterior mean, and the half-width of their interval."""
    rng, sums = generator(seed, Stream.INTEGRATION), np.zeros((SCRAMBLES, 4, model.size))
    step = max(BLOCK_VALUES // model.size, 512)
    for total in sums:
        rule = sobol_rule(model.space, log2_points, rng)
        for start in range(0, len(rule.z), step):
            block = slice(start, start + step)
            values = model.values(rule.z[block], rule.noise[block] if noisy else None)
            total += _power_sums(np.ascontiguousarray(values), rule.weights[block], centre)
    error = scramble_error([_from_power_sums(total, centre) for total in sums])
    return _from_power_sums(sums.mean(axis=0), centre), error


def _from_power_sums(sums: Array, centre: Array) -> Array:
    m1, m2, m3, m4 = sums
    variance = np.maximum(m2 - m1**2, 0)
    third, fourth = m3 - 3 * m1 * m2 + 2 * m1**3, m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    safe = variance + 1e-14 * m2 + 1e-100  # a sample may be constant, but for rounding
    return np.array([centre + m1, np.sqrt(variance), third / safe**1.5, fourth / safe**2])


@compiled
def _power_sums(values: Array, weights: Array, centre: Array) -> Array:
    sums = np.zeros((4, len(centre)))
    first, second, third, fourth = sums[0], sums[1], sums[2], sums[3]
    for i in range(len(values)):
        row, weight = values[i], weights[i]
        for j in range(len(row)):
            gap = row[j] - centre[j]
            weighted_square = weight * gap * gap
            first[j] += weight * gap
            second[j] += weighted_square
            third[j] += weighted_square * gap
            fourth[j] += weighted_square * gap * gap
    return sums
