"""One local search of the evidence, over the logs of the hyperparameters."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from core.arrays import Array, Indices
from core.bsvr import hyperprior
from core.bsvr.evidence import Evidence, evidence
from core.bsvr.hyperparameters import Hyperparameters, least_nugget
from core.bsvr.kernel import Kernel
from core.bsvr.loops import CURVATURE, SHARE, WARP
from core.bsvr.newton import minimise

EPSILON_BOUNDS = (1e-9, 1e-2)
LARGEST_NUGGET = 10.0

_BOUNDS = np.array([np.log([1e-8, 1e3]), [-25, 6], np.log([1e-2, 3e3]), [-0.9, 0.9], [-3, 3], [-8, 0.5]])
"""Of ln θ, logit r, ln t, a, b and g."""
_UNITS = np.array([1, 1, 1, 0.2, 0.2, 0.2])
"""The evidence is this much more sensitive to a warp or an envelope than to a log."""


class Descent(NamedTuple):
    evidence: Evidence
    value: float  # with the hyperparameters' own prior, if any

    @property
    def hyper(self) -> Hyperparameters:
        return self.evidence.hyper


def descend(start: Hyperparameters, z: Array, y: Array, evaluations: int = 100, hierarchical: bool = False) -> Descent:
    """An ε or an r of 0 stays 0. `hierarchical` frees the warps too, and adds the hyperparameters' own prior."""
    (n, d), two_scale, enveloped = z.shape, start.kernel.two_scale, start.kernel.enveloped
    by_row = [True, two_scale, two_scale, hierarchical, enveloped, enveloped]
    free = np.flatnonzero(np.append(np.repeat(by_row, d), [True, start.epsilon > 0]))
    bounds = np.vstack([np.repeat(_BOUNDS, d, axis=0), np.log([(least_nugget(n), LARGEST_NUGGET), EPSILON_BOUNDS])])
    units, origin = np.append(np.repeat(_UNITS, d), [1, 1])[free], _encoded(start)

    def trial(x: Array) -> _Trial:
        point = origin.copy()
        point[free] = x * units
        rows = point[:-2].reshape(CURVATURE, d)
        prior = hyperprior.penalty(rows, two_scale) if hierarchical else None
        found = evidence(Hyperparameters(_decoded(rows, start.kernel), math.exp(point[-2]), math.exp(point[-1])), z, y)
        return _Trial(found, found.value + (prior[0] if prior else 0), prior, free, units)

    lower, upper = bounds[free].T / units
    best = minimise(trial, origin[free] / units, lower, upper, evaluations)
    return Descent(best.evidence, best.value)


class _Trial(NamedTuple):
    evidence: Evidence
    value: float
    prior: tuple[float, Array, Array] | None
    free: Indices
    units: Array

    def gradient(self) -> Array:
        by_kernel, by_logs = self.evidence.gradient()
        by_kernel *= self._slopes()
        if self.prior:
            by_kernel += self.prior[1]
        return np.concatenate([by_kernel.ravel(), by_logs])[self.free] * self.units

    def curvature(self) -> Array:
        slopes = np.append(self._slopes(), [1, 1])[self.free]
        H = self.evidence.information(self.free) * slopes * slopes[:, None]
        if self.prior:
            of_kernel = self.free[self.free < self.prior[2].size]
            H[: len(of_kernel), : len(of_kernel)] += hyperprior.curvature(self.prior[2])[of_kernel[:, None], of_kernel]
        return H * self.units * self.units[:, None]

    def _slopes(self) -> Array:
        """Of the kernel's parameters, by their coordinates."""
        slopes = self.evidence.hyper.kernel.parameters[:CURVATURE].copy()
        slopes[SHARE] *= 1 - slopes[SHARE]
        slopes[WARP:] = 1
        return slopes


def _encoded(hyper: Hyperparameters) -> Array:
    theta, share, rate, *plain, _ = hyper.kernel.parameters
    with np.errstate(divide="ignore"):
        return np.concatenate(
            [np.log(theta), logit(share), np.log(rate), *plain, np.log([hyper.nugget, hyper.epsilon])]
        )


def _decoded(rows: Array, like: Kernel) -> Kernel:
    parameters = like.parameters.copy()
    parameters[:WARP], parameters[SHARE], parameters[WARP:CURVATURE] = (
        np.exp(rows[:WARP]),
        expit(rows[SHARE]),
        rows[WARP:],
    )
    return Kernel(like.profile, parameters, like.enveloped)
