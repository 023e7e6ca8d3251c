"""Minimises within bounds by damped Newton steps. A costly estimate of the curvature is kept up by BFGS updates."""

from typing import Protocol, TypeVar

import numpy as np
from scipy.linalg.lapack import dposv

from core.arrays import Array

_USUAL_STEP = 2.0
_LARGE_GAIN = 3.0
"""While steps gain more than this, the curvature changes too fast for updates, and is estimated afresh."""
_LEAST_GAIN = 0.02
"""The search ends when a step promises less. The objective is a log probability, so this is absolute."""


class Trial(Protocol):
    @property
    def value(self) -> float: ...

    def gradient(self) -> Array: ...

    def curvature(self) -> Array:
        """Positive semi-definite."""


Found = TypeVar("Found", bound=Trial, covariant=True)


class Objective(Protocol[Found]):
    def __call__(self, x: Array, /) -> Found: ...


def minimise(objective: Objective[Found], x: Array, lower: Array, upper: Array, evaluations: int) -> Found:
    """The best of at most that many trials. Steps of about 1 should matter alike in every coordinate."""
    best = objective(x := np.clip(x, lower, upper))
    g, H, damping, updates = best.gradient(), best.curvature(), 1.0, 0
    for left in range(evaluations - 2, -1, -1):
        step = _step(g, H, damping, lower - x, upper - x)
        slope, bend = g @ step, H @ step
        promised = -slope - step @ bend / 2
        if 0 <= promised < _LEAST_GAIN:
            break
        trial = objective(x + step)
        if not (gain := best.value - trial.value) > 0:
            damping = max(5 * damping, float(-slope / (step @ step)), 0.1)
            continue
        x, best = x + step, trial
        if not left:
            break
        g, before = best.gradient(), g
        H, updates = (
            (best.curvature(), 0) if gain > _LARGE_GAIN and updates else (_updated(H, step, bend, g - before), 1)
        )
        damping = max(damping * (3 if not 0 < promised < 4 * gain else 0.25 if gain > 0.6 * promised else 1), 1e-3)
    return best


def _step(g: Array, H: Array, damping: float, least: Array, most: Array) -> Array:
    """A coordinate that presses on its bound stays there. One without curvature moves by the usual step."""
    held = np.where(g > 0, least, -most) >= 0
    damped = H + np.diag(damping + np.abs(g) / _USUAL_STEP + 1e30 * held)
    _, solution, failed = dposv(damped, g)
    step = -g / damped.diagonal() if failed else -solution
    return np.minimum(np.maximum(step, np.maximum(least, -2 * _USUAL_STEP)), np.minimum(most, 2 * _USUAL_STEP))


def _updated(H: Array, step: Array, bend: Array, change: Array) -> Array:
    """BFGS, with Powell's damping to keep it positive."""
    expected, seen = step @ bend, step @ change
    if expected < 1e-12:
        return H
    if seen < 0.2 * expected:
        change, seen = bend + (change - bend) * 0.8 * expected / (expected - seen), 0.2 * expected
    return H + change[:, None] * (change / seen) - bend[:, None] * (bend / expected)
