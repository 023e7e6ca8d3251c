"""The search for one kernel's hyperparameters with the best evidence: first with ε = 0, then with ε free."""

import math
from itertools import product
from typing import Literal

import numpy as np

from core.arrays import Array
from core.bsvr.descent import EPSILON_BOUNDS, Descent, descend
from core.bsvr.evidence import Evidence, evidence, with_tube
from core.bsvr.hyperparameters import Hyperparameters, least_nugget
from core.bsvr.kernel import Kernel, Profile
from core.bsvr.loops import RATE, SHARE, THETA

KernelName = Literal["gaussian", "matern52", "product"]

_FRESH_THETAS = (0.03, 0.3, 3.0, 30.0)  # summed over the inputs
_FRESH_NUGGETS = (1e-6, 1e-2)
_TUBE_WIDTHS = (0.01, 0.1, 0.3, 1.0)  # ε over the noise's standard deviation
_JUMP = 3.0
"""F moves by about this much when one point enters the tube, so a smaller gain is chance."""
_EXPLAINED = 1e-5
"""A nugget this small passes nothing off as noise, so no other start is worth a search."""
_CHEAP_RUNS = 200
"""Up to here one more local search costs next to nothing."""


def tune(
    z: Array, y: Array, name: KernelName, warps: list[Array], start: Hyperparameters | None = None
) -> Hyperparameters:
    """For standardised runs, shapes (n, d) and (n,), with one of `warps`. `start` was tuned on fewer runs."""
    if not y.any():
        return untuned(z.shape[1])
    tubeless = _tune_without_tube(z, y, name, warps, start).evidence
    found = best_tube(tubeless, y)
    # A tube that gains nothing leaves the other hyperparameters at their best.
    return descend(found.hyper, z, y, 5).hyper if found.value < tubeless.value - _JUMP else found.hyper


def untuned(dimension: int) -> Hyperparameters:
    """For a constant output."""
    return Hyperparameters(Kernel.radial("gaussian", 3 / dimension, np.zeros(dimension)), 1e-6, EPSILON_BOUNDS[0])


def _tune_without_tube(
    z: Array, y: Array, name: KernelName, warps: list[Array], start: Hyperparameters | None
) -> Descent:
    n = len(y)
    if start is None and n > 2 * _CHEAP_RUNS:
        half = np.random.default_rng(0).permutation(n)[: n // 2]
        rough = _tune_without_tube(z[half], y[half], name, warps, None).hyper
        if rough.nugget < _EXPLAINED:
            return descend(revived(rough), z, y)
        start = rough
    found = [descend(revived(start), z, y)] if start else []
    for warp in warps:
        for fresh in fresh_starts(z, y, "matern52" if name == "matern52" else "gaussian", warp)[: 1 if start else 2]:
            if start is None or n <= _CHEAP_RUNS or fresh.value < found[0].value:
                radial = descend(fresh.hyper, z, y)
                found.append(descend(with_fine_structure(radial.hyper, z, y), z, y) if name == "product" else radial)
                if radial.hyper.nugget < _EXPLAINED:
                    break
    return min(found, key=lambda result: result.value)


def fresh_starts(z: Array, y: Array, profile: Profile, warp: Array, curvature: Array | float = 0.0) -> list[Descent]:
    """Kernels that treat all inputs alike, best first."""
    grid = (
        Hyperparameters(Kernel.radial(profile, t / len(warp), warp, curvature), g, 0.0)
        for t, g in product(_FRESH_THETAS, _FRESH_NUGGETS)
    )
    return sorted(
        (Descent(found := evidence(hyper, z, y), found.value) for hyper in grid), key=lambda start: start.value
    )


def revived(start: Hyperparameters) -> Hyperparameters:
    """A parameter near zero has no gradient in its log, so new runs could never raise it again."""
    theta = start.kernel.parameters[THETA]
    return Hyperparameters(start.kernel.with_row(THETA, np.maximum(theta, 1e-4 * theta.max())), start.nugget, 0.0)


def with_fine_structure(radial: Hyperparameters, z: Array, y: Array) -> Hyperparameters:
    """A start for the product kernel: the best of a few ways to move some of the variation to a finer scale."""
    theta, starts = radial.kernel.parameters[THETA], []
    for kept, moved, rate in product((0.1, 0.7), (0.01, 0.3), (0.3, 2.0)):
        rates = np.maximum(rate, 4 * theta)
        kernel = radial.kernel.with_row(THETA, kept * theta).with_row(RATE, rates)
        kernel = kernel.with_row(SHARE, np.clip(moved * theta / rates, 1e-10, 0.5))
        starts.append(evidence(Hyperparameters(kernel, max(radial.nugget / 10, least_nugget(len(y))), 0.0), z, y))
    return min(starts, key=lambda start: start.value).hyper


def best_tube(tubeless: Evidence, y: Array) -> Evidence:
    """F jumps as points enter the tube, which no gradient sees, so ε is scanned."""
    widths = np.multiply(_TUBE_WIDTHS, math.sqrt(tubeless.amplitude * tubeless.hyper.nugget))
    narrowest, *others = sorted(set(np.clip(widths, *EPSILON_BOUNDS).tolist()))
    best = wider = with_tube(tubeless, y, narrowest)
    for epsilon in others:
        wider = with_tube(wider, y, epsilon)
        if wider.value > best.value + 2 * _JUMP:
            break
        if wider.value < best.value - _JUMP:
            best = wider
    return best
