"""One local search of the evidence, by L-BFGS-B over the logs of the hyperparameters."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from core.arrays import Array
from core.bsvr.evidence import Evidence, evidence
from core.bsvr.hyperparameters import Hyperparameters, least_nugget
from core.bsvr.kernel import CURVATURE, RATE, SHARE, THETA, TILT, WARP, Kernel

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
        theta, share, rate, *_ = found.hyper.kernel.parameters
        by_kernel[:WARP] *= [theta, share * (1 - share), rate]
        penalty = _add_prior(point[:-2].reshape(-1, d), by_kernel, two_scale) if hierarchical else 0.0
        if best is None or found.value + penalty < best.value:
            best = Descent(found, found.value + penalty)
        return (found.value + penalty) / n, np.append(by_kernel, by_logs)[free] * steps / n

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
    rows, (nugget, epsilon) = point[:-2].reshape(CURVATURE, -1), np.exp(point[-2:]).tolist()
    parameters = np.array(
        [np.exp(rows[THETA]), expit(rows[SHARE]), np.exp(rows[RATE]), *rows[WARP:], like.parameters[CURVATURE]]
    )
    return Hyperparameters(replace(like, parameters=parameters), nugget, epsilon)


def _add_prior(rows: Array, gradient: Array, two_scale: bool) -> float:
    """Each row is normal about its own mean, with its variance integrated out: like inputs are held close."""
    tied = 3 if two_scale else 1
    gaps, d = rows[:tied] - rows[:tied].mean(axis=1, keepdims=True), rows.shape[1]
    base = _SPREADS[:tied] ** 2
    spread = base + np.sum(gaps**2, axis=1)
    gradient[:tied] += d * gaps / spread[:, None]
    gradient[WARP] += rows[WARP] / _WARP_SPREAD**2
    # The envelope's prior has heavy tails: most inputs need none, and a few need much.
    widened = _ENVELOPE_SPREAD**2 + rows[TILT:] ** 2
    gradient[TILT:] += 3 * rows[TILT:] / widened
    envelope = 1.5 * np.log(widened / _ENVELOPE_SPREAD**2).sum()
    return float(d / 2 * np.log(spread / base).sum() + np.sum(rows[WARP] ** 2) / (2 * _WARP_SPREAD**2) + envelope)
