"""Cheap stand-ins for a simulator, with known moments.

They are the 1-D example and the test functions P1 to P6 of the paper that introduced AMSE sampling.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Problem:
    description: str
    function: Callable[[Array], Array]
    """Takes one row of values for each input."""
    law: dict[str, Any]
    """Of every input."""
    dimension: int
    initial_size: int
    budget: int
    reference: tuple[float, float, float, float]
    """Mean, standard deviation, skewness and kurtosis, by direct integration of the function."""

    @property
    def inputs(self) -> list[dict[str, Any]]:
        return [{"name": f"x{number}", **self.law} for number in range(1, self.dimension + 1)]

    def simulate(self, inputs: dict[str, float]) -> float:
        return float(self.function(np.array(list(inputs.values()))))


def _one_dimensional(x: Array) -> Array:
    (t,) = x
    return (3 * (1 - t) ** 2 - 2 * t + 10 * t**3) * np.exp(-(t**2)) - np.exp(-((t + 1) ** 2)) / 3


def _p1(x: Array) -> Array:
    def bump(centre1: float, centre2: float) -> Array:
        return np.exp(-((x[0] - centre1) ** 2) - (x[1] - centre2) ** 2)

    cubic = x[0] / 5 - x[0] ** 3 - x[1] ** 5
    return 3 * (1 - x[0]) ** 2 * bump(0, -1) - 10 * cubic * bump(0, 0) - bump(-1, 0) / 3


def _p2(x: Array) -> Array:
    return np.cos(np.sqrt((x[0] - 3) ** 2 + (x[1] - 2) ** 2))


def _p3(x: Array) -> Array:
    squared_radius = x[0] ** 2 + x[1] ** 2
    return 0.5 + np.sin(squared_radius / (1 + 0.1 * squared_radius**2))


def _p4(x: Array) -> Array:
    return (30 + x[0] * np.sin(x[0])) * (4 + np.exp(-(x[1] ** 2)))


def _p5(x: Array) -> Array:
    return 1 / (1 + np.sum(x**2, axis=0))


def _p6(x: Array) -> Array:
    funnel = np.exp(-0.2 * np.sqrt(0.1 * np.sum(x**2, axis=0)))
    return 20 - 20 * funnel - np.exp(0.1 * np.sum(np.cos(2 * np.pi * x), axis=0))


def _uniform(half_width: float) -> dict[str, Any]:
    return {"distribution": "uniform", "lower": -half_width, "upper": half_width}


def _with_moments(distribution: str, mean: float, std: float) -> dict[str, Any]:
    return {"distribution": distribution, "mean": mean, "std": std}


PROBLEMS = {
    "1d": Problem(
        "two peaks on a flat line",
        _one_dimensional,
        _uniform(8),
        1,
        5,
        20,
        (0.4615765, 1.270323, 1.85338, 5.97923),
    ),
    "P1": Problem("peaks and valleys", _p1, _uniform(4), 2, 20, 120, (0.2045285, 1.441198, 0.995415, 11.49153)),
    "P2": Problem("a ripple", _p2, _uniform(5), 2, 20, 120, (0.02193155, 0.6995861, -0.05312146, 1.528193)),
    "P3": Problem(
        "a ring",
        _p3,
        _with_moments("lognormal", 0.5, 0.25),
        2,
        20,
        120,
        (0.9904922, 0.2441226, 0.4252193, 2.193901),
    ),
    "P4": Problem(
        "waves with a ridge in the tail",
        _p4,
        _with_moments("normal", 5, 2),
        2,
        20,
        120,
        (118.6302, 15.53053, 0.705122, 2.880245),
    ),
    "P5": Problem(
        "a smooth hill",
        _p5,
        _with_moments("normal", 0.5, 0.25),
        4,
        40,
        240,
        (0.469097, 0.109769, 0.595787, 3.29559),
    ),
    "P6": Problem(
        "a rippled funnel",
        _p6,
        _with_moments("normal", 0.5, 0.25),
        8,
        80,
        380,
        (1.0748, 0.27911, -0.53009, 3.6067),
    ),
}
