"""One local search of the evidence, by L-BFGS-B over the logs of the hyperparameters."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from core.arrays import Array
from core.bsvr.evidence import Evidence, evidence
from core.bsvr.hyperparameters import Hyperparameters, least_nugget
from core.bsvr.kernel import Kernel
from core.bsvr.loops import BOWL, CURVATURE, RATE, SHARE, THETA, TILT, WARP
from core.compiled import compiled

EPSILON_BOUNDS = (1e-9, 1e-2)
LARGEST_NUGGET = 10.0

_BOUNDS = np.array([np.log([1e-8, 1e3]), [-25, 6], np.log([1e-2, 3e3]), [-0.9, 0.9], [-3, 3], [-8, 0.5]])
"""Of ln θ, logit r, ln t, a, b and g."""
_SPREADS = np.array([2.0, 2.0, 0.5])
"""How far ln θ, logit r and ln t usually differ between inputs."""
_WARP_SPREAD = 0.3
_ENVELOPE_SPREAD = 0.15
_WARP_STEP = 0.2
"""The evidence is this much more sensitive to a warp or an envelope than to a log, and L-BFGS-B wants them alike."""


class Descent(NamedTuple):
    evidence: Evidence
    value: float  # with the hyperparameters' own prior, if any

    @property
    def hyper(self) -> Hyperparameters:
        return self.evidence.hyper


class _SearchOver(Exception):
    """scipy checks its own limit on evaluations only between line searches."""


def descend(start: Hyperparameters, z: Array, y: Array, evaluations: int = 150, hierarchical: bool = False) -> Descent:
    """Gives the best point met, since F is not smooth. An ε or an r of 0 stays 0.

    `hierarchical` frees the warps too, and adds a prior that draws the inputs' parameters together.
    """
    n, d = z.shape
    two_scale, enveloped = start.kernel.two_scale, start.kernel.enveloped
    free = np.append(
        np.repeat([True, two_scale, two_scale, hierarchical, enveloped, enveloped], d), [True, start.epsilon > 0]
    )
    bounds = np.vstack([np.repeat(_BOUNDS, d, axis=0), np.log([(least_nugget(n), LARGEST_NUGGET), EPSILON_BOUNDS])])
    steps = np.append(np.repeat([1] * 3 + [_WARP_STEP] * 3, d), [1, 1])[free]
    point = _encoded(start)
    best: Descent | None = None

    def objective(scaled: Array) -> tuple[float, Array]:
        nonlocal best, evaluations
        if (evaluations := evaluations - 1) < 0:
            raise _SearchOver
        point[free] = scaled * steps
        found = evidence(_decoded(point, start.kernel), z, y)
        by_kernel, by_logs = found.gradient()
        penalty = _encode_gradient(by_kernel, found.hyper.kernel.parameters, point, hierarchical, two_scale)
        if best is None or found.value + penalty < best.value:
            best = Descent(found, found.value + penalty)
        return (found.value + penalty) / n, np.concatenate([by_kernel.ravel(), by_logs])[free] * steps / n

    options = {"ftol": 2e-6 if hierarchical else 1e-5, "gtol": 1e-4, "maxls": 6, "maxcor": 25}
    with suppress(_SearchOver):
        first, limits = np.clip(point, *bounds.T)[free] / steps, bounds[free] / steps[:, None]
        minimize(objective, first, jac=True, method="L-BFGS-B", bounds=limits, options=options)
    assert best is not None
    return best


def _encoded(hyper: Hyperparameters) -> Array:
    theta, share, rate, *plain, _ = hyper.kernel.parameters
    with np.errstate(divide="ignore"):
        return np.concatenate(
            [np.log(theta), logit(share), np.log(rate), *plain, np.log([hyper.nugget, hyper.epsilon])]
        )


def _decoded(point: Array, like: Kernel) -> Hyperparameters:
    kernel = Kernel(like.profile, _parameters(point, like.parameters), like.enveloped)
    return Hyperparameters(kernel, math.exp(point[-2]), math.exp(point[-1]))


# The next two are compiled since, with few runs, numpy's overhead here would outweigh the evidence itself.
@compiled
def _parameters(point: Array, like: Array) -> Array:
    parameters, d = like.copy(), like.shape[1]
    for row in range(CURVATURE):
        for axis in range(d):
            value = point[row * d + axis]
            parameters[row, axis] = (
                value if row >= WARP else 1 / (1 + math.exp(-value)) if row == SHARE else math.exp(value)
            )
    return parameters


@compiled
def _encode_gradient(gradient: Array, parameters: Array, point: Array, hierarchical: bool, two_scale: bool) -> float:
    """Turns the gradient by the parameters into that by `point`, with any prior's. Gives that prior's value.

    Each row is normal about its own mean, with its variance integrated out: like inputs are held close.
    """
    d, penalty = parameters.shape[1], 0.0
    for axis in range(d):
        gradient[THETA, axis] *= parameters[THETA, axis]
        gradient[SHARE, axis] *= parameters[SHARE, axis] * (1 - parameters[SHARE, axis])
        gradient[RATE, axis] *= parameters[RATE, axis]
    if not hierarchical:
        return penalty
    for row in range(WARP if two_scale else 1):
        values, mean, spread = point[row * d : (row + 1) * d], 0.0, _SPREADS[row] ** 2
        for value in values:
            mean += value / d
        for value in values:
            spread += (value - mean) ** 2
        for axis in range(d):
            gradient[row, axis] += d * (values[axis] - mean) / spread
        penalty += d / 2 * math.log(spread / _SPREADS[row] ** 2)
    for axis in range(d):
        gradient[WARP, axis] += parameters[WARP, axis] / _WARP_SPREAD**2
        penalty += (parameters[WARP, axis] / _WARP_SPREAD) ** 2 / 2
        for row in range(TILT, BOWL + 1):  # heavy tails: most inputs need no envelope, and a few need much
            widened = _ENVELOPE_SPREAD**2 + parameters[row, axis] ** 2
            gradient[row, axis] += 3 * parameters[row, axis] / widened
            penalty += 1.5 * math.log(widened / _ENVELOPE_SPREAD**2)
    return penalty
