"""Twelve problems of other kinds. The defaults were designed on the first six, and met the others only afterwards."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from benchmarks.cases import Case, Law, normal, uniform
from core.arrays import Array


def lognormal(mean: float, variation: float) -> Law:
    return {"distribution": "lognormal", "mean": mean, "std": variation * mean}


def _piston(x: Array) -> Array:
    """The cycle time of a gas spring."""
    mass, area, volume, spring, pressure, ambient, filling = x
    force, gas = pressure * area + 19.62 * mass - spring * volume / area, pressure * volume * ambient / filling
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / swept**2))


def _runge_kutta(slope: Callable[[Array], list[Array]], state: Array, duration: float, steps: int) -> Array:
    h = duration / steps
    for _ in range(steps):
        k1 = np.array(slope(state))
        k2 = np.array(slope(state + h / 2 * k1))
        k3 = np.array(slope(state + h / 2 * k2))
        state = state + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + h * k3))
    return state


def _duffing(x: Array) -> Array:
    """The displacement of a released, hardening spring after 6 s."""
    stiffness, hardening, damping, release = x
    start = np.array([release, np.zeros_like(release)])
    return _runge_kutta(lambda s: [s[1], -damping * s[1] - stiffness * s[0] - hardening * s[0] ** 3], start, 6, 60)[0]


def _epidemic(x: Array) -> Array:
    """The share who have recovered after 40 days."""
    contact, recovery, incubation, seed = x

    def slope(s: Array) -> list[Array]:
        infections = contact * s[0] * s[2]
        return [-infections, infections - incubation * s[1], incubation * s[1] - recovery * s[2]]

    return 1 - _runge_kutta(slope, np.array([1 - seed, 0 * seed, seed]), 40, 60).sum(axis=0)


def _transistor(x: Array) -> Array:
    """The mid-point voltage of a push-pull amplifier."""
    base1, base2, feedback, collector1, collector2, gain = x
    drive = gain * (collector2 + 9)
    open_loop = (12 * base2 / (base1 + base2) + 0.74 + 0.74 * feedback / collector1) * drive + 11.35 * feedback
    return open_loop / (drive + feedback)


def _with_noise(y: Array, x: Array, std: float) -> Array:
    """The noise is a hash of the point, so that every tool sees the same."""
    return y + std * ndtri(np.modf(np.abs(np.sin(np.arange(1, len(x) + 1) * 12.9898 @ x)) * 43758.5453)[0])


DESIGNED_ON = {
    "piston": Case(
        list(map(uniform, [30, 0.005, 0.002, 1e3, 9e4, 290, 340], [60, 0.02, 0.01, 5e3, 1.1e5, 296, 360])), _piston, 130
    ),
    "duffing": Case([normal(1, 0.1), uniform(0.1, 0.5), lognormal(0.1, 0.3), uniform(0.5, 1.5)], _duffing, 120),
    "step": Case([uniform(0, 1)] * 2, lambda x: np.sin(3 * x[0]) + x[1] + (x[0] + 0.6 * x[1] > 0.9), 120),
    "fatigue": Case(
        [lognormal(1, 0.3), lognormal(1, 0.15), lognormal(1, 0.4), normal(3, 0.1)],
        lambda x: x[0] * x[1] ** -x[3] * (x[2] ** -0.5 - 0.1),
        80,
    ),
    "noisy": Case(
        [uniform(-1, 1)] * 3, lambda x: _with_noise(np.exp(x[0]) * np.cos(2 * x[1]) + x[2] / 2, x, 0.05), 120
    ),
    "dummies": Case(
        [uniform(0, 1)] * 20,
        lambda x: 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4],
        150,
    ),
}

SET_ASIDE = {
    "transistor": Case(list(map(uniform, [50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300])), _transistor, 100),
    "epidemic": Case(
        [uniform(0.25, 0.6), uniform(0.08, 0.2), lognormal(0.25, 0.2), lognormal(0.002, 0.5)], _epidemic, 120
    ),
    "contact": Case(
        [normal(1, 0.2), uniform(0.8, 1.2), normal(1, 0.1)],
        lambda x: np.where(x[0] / x[2] < x[1], x[0] / x[2], x[1] + 0.3 + (x[0] / x[2] - x[1]) / 4),
        120,
    ),
    "beam": Case(
        [lognormal(1, 0.5), lognormal(0.6, 0.6), lognormal(1, 0.15), lognormal(1, 0.08), lognormal(1.5, 0.08)],
        lambda x: np.hypot(x[0] / x[4] ** 2, x[1] / x[3] ** 2) / (x[2] * x[3] * x[4]),
        100,
    ),
    "noisy drag": Case(
        [uniform(1, 3), normal(1, 0.1), uniform(0, 0.6), uniform(0, 1)],
        lambda x: _with_noise(x[1] * x[0] ** 2 * (0.3 + np.sin(x[2]) ** 2), x, 0.01),
        120,
    ),
    "sparse": Case(
        [normal(0, 1)] * 10 + [uniform(-1, 1)] * 15,
        lambda x: np.tanh(x[0] + x[10]) + x[1] * x[11] / 2 + np.exp(x[12]) + 0.1 * x[2:6].sum(axis=0),
        180,
    ),
}
