"""The search for the hyperparameters with the best evidence, in logs: first with ε = 0, then with ε free."""

import math
from contextlib import suppress
from itertools import product

import numpy as np
from scipy.optimize import minimize

from core.arrays import Array
from core.bsvr.evidence import Evidence, evidence
from core.bsvr.hyperparameters import Hyperparameters
from core.bsvr.kernel import GaussianKernel

THETA_BOUNDS = (1e-8, 1e3)
EPSILON_BOUNDS = (1e-9, 1e-2)
LARGEST_NUGGET = 10.0

_FRESH_THETAS = (0.03, 0.3, 3.0, 30.0)  # summed over the inputs
_FRESH_NUGGETS = (1e-6, 1e-2)
_TUBE_WIDTHS = (0.01, 0.1, 0.3, 1.0)  # ε over the noise's standard deviation
_JUMP = 3.0
"""F moves by about this much when one point enters the tube, so a smaller gain is chance."""
_CHEAP_RUNS = 200
"""Up to here one more local search costs next to nothing."""


def least_nugget(runs: int) -> float:
    """Below this, rounding can make the kernel matrix indefinite."""
    return 1e-15 * max(runs, 50)


def tune(z: Array, y: Array, warps: list[Array], start: Hyperparameters | None = None) -> Hyperparameters:
    """For standardised runs, shapes (n, d) and (n,), with one of `warps`. `start` was tuned on fewer runs."""
    if not y.any():
        return Hyperparameters(_isotropic(3.0, warps[0]), 1e-6, EPSILON_BOUNDS[0])
    return _free_epsilon(_tune_without_tube(z, y, warps, start), y).hyper


def _tune_without_tube(z: Array, y: Array, warps: list[Array], start: Hyperparameters | None) -> Evidence:
    n = len(y)
    if start is None and n > 2 * _CHEAP_RUNS:
        start = _tune_without_tube(z[::2], y[::2], warps, None).hyper
    found = [_descend(_revived(start), z, y)] if start else []
    for warp in warps:
        fresh = [Hyperparameters(_isotropic(t, warp), g, 0.0) for t, g in product(_FRESH_THETAS, _FRESH_NUGGETS)]
        screened = sorted(((evidence(hyper, z, y).value, hyper) for hyper in fresh), key=lambda pair: pair[0])
        for value, hyper in screened[: 1 if start else 2]:
            if start is None or n <= _CHEAP_RUNS or value < found[0].value:
                found.append(_descend(hyper, z, y))
    return min(found, key=lambda result: result.value)


def _isotropic(total: float, warp: Array) -> GaussianKernel:
    return GaussianKernel(np.full(len(warp), total / len(warp)), warp)


def _revived(start: Hyperparameters) -> Hyperparameters:
    """A parameter near zero has no gradient in its log, so new runs could never raise it again."""
    theta = np.maximum(start.kernel.theta, 1e-4 * start.kernel.theta.max())
    return Hyperparameters(GaussianKernel(theta, start.kernel.warp), start.nugget, 0.0)


def _free_epsilon(tubeless: Evidence, y: Array) -> Evidence:
    """F jumps as points enter the tube, which no gradient sees: scan ε first, then descend in everything."""
    kernel, nugget, z = tubeless.hyper.kernel, tubeless.hyper.nugget, tubeless.z
    widths = np.clip(np.multiply(_TUBE_WIDTHS, math.sqrt(tubeless.amplitude * nugget)), *EPSILON_BOUNDS)
    best = evidence(Hyperparameters(kernel, nugget, widths[0]), z, y)
    for epsilon in np.unique(widths)[1:]:
        wider = evidence(Hyperparameters(kernel, nugget, epsilon), z, y)
        if wider.value > best.value + 2 * _JUMP:
            break
        if wider.value < best.value - _JUMP:
            best = wider
    return _descend(best.hyper, z, y, evaluations=5)


class _SearchOver(Exception):
    """scipy checks its own limit on evaluations only between line searches."""


def _descend(start: Hyperparameters, z: Array, y: Array, evaluations: int = 150) -> Evidence:
    """L-BFGS-B from `start`, with ε held if it is 0. Gives the best point met, since F is not smooth."""
    n, d = z.shape
    free = d + 2 if start.epsilon else d + 1
    bounds = np.log([*[THETA_BOUNDS] * d, (least_nugget(n), LARGEST_NUGGET), EPSILON_BOUNDS][:free])
    best: Evidence | None = None

    def objective(logs: Array) -> tuple[float, Array]:
        nonlocal best, evaluations
        if (evaluations := evaluations - 1) < 0:
            raise _SearchOver
        values = np.exp(logs)
        epsilon = float(values[d + 1]) if start.epsilon else 0.0
        kernel = GaussianKernel(values[:d], start.kernel.warp)
        found = evidence(Hyperparameters(kernel, float(values[d]), epsilon), z, y)
        if best is None or found.value < best.value:
            best = found
        return found.value / n, found.gradient()[:free] / n

    logs = np.clip(np.log([*start.kernel.theta, start.nugget, start.epsilon][:free]), *bounds.T)
    options = {"ftol": 1e-5, "gtol": 1e-4, "maxls": 6, "maxcor": 20}
    with suppress(_SearchOver):
        minimize(objective, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    assert best is not None
    return best
