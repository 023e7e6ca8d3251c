"""Failure probabilities by `reliability` sampling over HTTP: their error, and whether their intervals hold."""

import argparse
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.accuracy import drive
from benchmarks.cases import Case, normal
from benchmarks.harness import print_table, service
from core.arrays import Array
from emulant import Client


class LimitState(NamedTuple):
    case: Case  # it fails below 0; the budget is half of what AK-MCS took, where that is known
    probability: float
    correlation: float = 0.0  # between the scores of the first two inputs


def four_branches(x: Array) -> Array:
    along, across = np.abs(x[0] + x[1]), np.abs(x[0] - x[1])
    return np.minimum(3 + across**2 / 10 - along / np.sqrt(2), 6 / np.sqrt(2) - across)


def oscillator(x: Array) -> Array:
    mass, first, second, limit, force, duration = x
    return 3 * limit - np.abs(2 * force / (first + second) * np.sin(np.sqrt((first + second) / mass) * duration / 2))


def two_modes(x: Array) -> Array:
    """A member yields under its load, or buckles."""
    strength, stiffness, load = x
    return np.minimum(3.9 * strength - load, 6.9 * stiffness**1.5 - load**1.2)


def two_modes_probability() -> float:
    """Each mode is a half-space in the inputs' logs, so the union is a bivariate normal probability."""
    spreads = np.diag([0.15, 0.2, 0.27])
    covariance = spreads @ np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]) @ spreads
    modes = np.array([[1, 0, -1], [0, 1.5, -1.2]])
    between = modes @ covariance @ modes.T
    indices = np.log([3.9, 6.9]) / np.sqrt(between.diagonal())
    rho = between[0, 1] / np.sqrt(between.diagonal().prod())
    both = stats.norm.expect(
        lambda t: stats.norm.sf((indices[1] - rho * t) / np.sqrt(1 - rho**2)), lb=indices[0], ub=12
    )
    return float(stats.norm.sf(indices).sum() - both)


def crashing(x: Array) -> Array:
    margin = 3.2 - x[0] - 0.2 * x[1] ** 2
    return np.where(margin < 0, np.nan, margin)


LOGNORMALS = [{"distribution": "lognormal", "log_mean": 0, "log_std": spread} for spread in (0.15, 0.2, 0.27)]
LIMIT_STATES = {
    "four branches": LimitState(Case([normal(0, 1)] * 2, four_branches, 63), 4.457e-3),
    "oscillator": LimitState(
        Case(list(map(normal, [1, 1, 0.1, 0.5, 1, 1], [0.05, 0.1, 0.01, 0.05, 0.2, 0.2])), oscillator, 29), 2.86e-2
    ),
    "Rastrigin": LimitState(
        Case([normal(0, 1)] * 2, lambda x: 10 - np.sum(x**2 - 5 * np.cos(2 * np.pi * x), axis=0), 208), 7.30e-2
    ),
    "rare": LimitState(Case([normal(0, 1)] * 6, lambda x: 5.2 - x.sum(axis=0) / np.sqrt(6), 60), stats.norm.sf(5.2)),
    "two modes": LimitState(Case(LOGNORMALS, two_modes, 60), two_modes_probability(), 0.5),
    "crashes past the limit": LimitState(
        Case([normal(0, 1)] * 2, crashing, 40), stats.norm.expect(lambda t: stats.norm.sf(3.2 - 0.2 * t**2))
    ),
}


def measure(client: Client, names: list[str], seeds: int) -> Iterator[list[Any]]:
    for name in names:
        case, true, correlation = LIMIT_STATES[name]
        options = {"sampling": {"criterion": "reliability", "below": 0}, "correlations": []}
        if correlation:
            options["correlations"] = [{"between": ["x1", "x2"], "value": correlation, "kind": "copula"}]
        found = []
        for seed in range(seeds):
            study = client.create_study(inputs=case.inputs, outputs=["y"], seed=seed, **options)
            drive(study, case, case.budget)
            estimate = study.probability(below=0)
            found.append([estimate.value, estimate.lower, estimate.upper])
        value, lower, upper = np.transpose(found) / true
        error, half_width = np.median(abs(value - 1)), np.median(upper - lower) / 2
        yield [
            name,
            float(true),
            case.budget,
            f"{error:.2%}",
            f"{half_width:.1%}",
            f"{np.sum((lower <= 1) & (upper >= 1))} of {seeds}",
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(LIMIT_STATES))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    with service() as server:
        headings = ["Problem", "Probability", "Runs", "Median error", "Median half-width", "Covered"]
        print_table(headings, measure(server, arguments.problems, arguments.seeds))
