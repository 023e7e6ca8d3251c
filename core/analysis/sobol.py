"""First-order and total Sobol indices: exact for an expansion, and by quasi-Monte Carlo otherwise."""

from collections.abc import Iterable, Iterator

import numpy as np

from core.analysis.estimates import SCRAMBLES, Estimates, affordable_log2, scramble_error, surrogate_reach
from core.analysis.integration import normal_sobol
from core.arrays import Array
from core.inputs.space import InputSpace
from core.randomness import Stream, generator
from core.surrogate.interface import Expansion
from core.surrogate.output import OutputModel

INDEPENDENT = "first = Var E[y | x_i] / Var y and total = E Var[y | all but x_i] / Var y, for independent inputs"
CORRELATED = (
    "first = Var E[y | x_i] / Var y, which includes what x_i shares with the inputs that it is correlated with; "
    "total = E Var[y | all but x_i] / Var y, which is what it alone adds. So first may exceed total"
)

_ENOUGH = 1e-3
"""An integration error of the indices below this, or well below the surrogate's, is not worth more points."""
_DRAW_VALUES = 2**23


def sobol_indices(model: OutputModel, seed: int, noisy: bool = True) -> Estimates:
    """Each array has shape (2, d, positions + 1): first-order, then total; the last column is the whole field's.

    The whole field's index is the positions' indices weighted by their variance. NaN where that is zero.
    `noisy` counts the noise in the variance that is shared out, as a part that no input causes.
    """
    d, rng = model.space.dimension, generator(seed, Stream.DRAWS)
    sets = d + 2 if model.space.copula is None else 2 * d + 2
    log2_points = int(np.clip(np.log2(min(2**14, _DRAW_VALUES / model.size) / sets), 4, 10))
    z = np.vstack(list(_pick_and_freeze(model.space, log2_points, rng)))
    noise = noisy * model.is_noisy * model.form.noise_variance(z[: 2 * 2**log2_points]).mean(axis=0)

    def shares(variances: Array) -> Array:
        return _shares(np.vstack([variances[:-1], variances[-1] + noise]))

    reach = surrogate_reach(model, z, lambda values: shares(_variances(np.split(values, sets), d)), rng)

    if expansion := model.expansion():
        variances, error = _exact_variances(expansion, d), np.zeros(1)
    else:
        most = affordable_log2(sets * (model.cost + 5 * d), 1.5, 7, 15)
        for log2_points in range(max(most - 4, 7 + (most - 7) % 2), most + 1, 2):
            rng = generator(seed, Stream.INTEGRATION)
            designs = (_pick_and_freeze(model.space, log2_points, rng) for _ in range(SCRAMBLES))
            scrambles = [_variances((model.values(points, None) for points in design), d) for design in designs]
            variances, error = np.mean(scrambles, axis=0), scramble_error([shares(found) for found in scrambles])
            if np.all(error[..., -1] <= np.maximum(np.maximum(*reach)[..., -1] / 4, _ENOUGH)):
                break

    value, lower, upper = reach.around(shares(variances), error)
    varies = model.scaling.scale * np.append(variances[-1], variances[-1].sum()) > 0

    def possible(indices: Array) -> Array:
        total = np.clip(indices[1], 0, 1)
        return np.where(varies, [np.clip(indices[0], 0, total if model.space.copula is None else 1), total], np.nan)

    if model.has_pole or model.untested.is_open:  # the variance itself is unknown
        return Estimates(value, lower, upper).opened().map(possible)
    # The variance that the model leaves unexplained could belong to any one input, or to the others.
    unexplained = max(model.relative_mse - model.noise_share, 0)
    return Estimates(value, lower * (1 - unexplained), upper + unexplained).map(possible)


def _pick_and_freeze(space: InputSpace, log2_points: int, rng: np.random.Generator) -> Iterator[Array]:
    """Samples A and B, then A with each input in turn taken from B, and the others following it by the copula.

    With correlations, there then comes A with each input in turn drawn again, given all the others.
    """
    A, B = map(space.correlate, np.hsplit(normal_sobol(2 * space.dimension, log2_points, rng), 2))
    at_a, at_b = space.from_correlated(A), space.from_correlated(B)
    yield from (at_a, at_b)
    if space.copula is None:
        yield from (np.where(chosen, at_b, at_a) for chosen in np.eye(space.dimension, dtype=bool))
        return
    for axis, followers in enumerate(space.copula):
        yield space.from_correlated(A + np.outer(B[:, axis] - A[:, axis], followers))
    for axis, precision in enumerate(np.linalg.inv(space.copula)):
        yield space.from_correlated(A + np.outer((B - A) @ precision / precision[axis], np.eye(space.dimension)[axis]))


def _variances(values: Iterable[Array], dimension: int) -> Array:
    """Rows: d first-order variances (Saltelli), d total ones (Jansen), and the output's."""
    values = iter(values)
    at_a, at_b = next(values), next(values)
    mean = (at_a.mean(axis=0) + at_b.mean(axis=0)) / 2
    centred, first, total = at_b - mean, [], []
    for mixed in values:
        change = mixed - at_a
        first.append(np.einsum("ij,ij->j", centred, change))
        total.append(np.einsum("ij,ij->j", change, change) / 2)
    whole = np.sum((at_a - mean) ** 2 + centred**2, axis=0) / 2
    return np.array([*first[:dimension], *total[-dimension:], whole]) / len(at_a)


def _exact_variances(expansion: Expansion, dimension: int) -> Array:
    involves, squares = expansion.terms.involves(dimension)[1:], expansion.coefficients[1:] ** 2
    alone = involves & (involves.sum(axis=1, keepdims=True) == 1)
    return np.vstack([alone.T @ squares, involves.T @ squares, squares.sum(axis=0)])


def _shares(variances: Array) -> Array:
    variances = np.column_stack([variances, variances.sum(axis=1)])
    return np.reshape(variances[:-1] / np.maximum(variances[-1], 1e-200), (2, -1, variances.shape[1]))
