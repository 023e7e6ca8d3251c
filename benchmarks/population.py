"""Random simulators and designs, on which the intervals' constants are fitted and checked."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from benchmarks.cases import normal, uniform
from benchmarks.harness import space_of
from core.arrays import Array
from core.inputs.space import InputSpace
from core.sampling.criteria import AutoCriterion
from core.sampling.sampler import Sampler
from core.surrogate.interface import SurrogateSpec

Simulator = Callable[[Array], Array]
"""From standardised points, shape (m, d)."""
Rng = np.random.Generator

_DISTRIBUTIONS = [
    uniform(0, 1),
    uniform(0, 1),
    normal(0, 1),
    {"distribution": "lognormal", "mean": 1, "std": 0.3},
    {"distribution": "beta", "alpha": 2, "beta": 5, "lower": 0, "upper": 1},
]


def _ridge(rng: Rng, d: int) -> Simulator:
    """A random direction, with variance 1, in which some inputs count far more than others."""
    weights = rng.standard_normal(d) * rng.exponential(size=d)
    return lambda z: z @ weights / np.linalg.norm(weights)


def _gentle(rng: Rng, d: int) -> Simulator:
    a, b, c = (_ridge(rng, d) for _ in range(3))
    return lambda z: a(z) + 0.2 * b(z) * c(z) + 0.3 * np.sin(b(z))


def _after(outer: Callable[[Array, Array, float, Rng], Array]) -> Callable[[Rng, int], Simulator]:
    """A kind of simulator, from what it makes of two gentle functions and a number between 0 and 1."""

    def kind(rng: Rng, d: int) -> Simulator:
        f, g, u = _gentle(rng, d), _gentle(rng, d), rng.random()
        return lambda z: outer(f(z), g(z), u, rng)

    return kind


EXACT = {
    "gentle": _after(lambda f, g, u, _: f + u * g),
    "product": _after(lambda f, g, u, _: np.exp(0.4 * np.arcsinh(f)) * (2 + np.tanh(u * g))),
    "wave": _after(lambda f, g, u, _: np.sin((1 + u) * f) + 0.5 * g),
    "bump": _after(lambda f, g, u, _: 3 * np.exp(-((f - u) ** 2)) + 0.3 * g),
    "front": _after(lambda f, g, u, _: np.tanh((2 + 4 * u) * (f - 0.5)) + 0.2 * g),
    "decades": _after(lambda f, g, u, _: np.sinh((2 + u) * np.arcsinh(f + 0.5)) * (2 + np.tanh(g))),
    "fold": _after(lambda f, g, u, _: np.abs(f - u) + 0.4 * g),
    "snap": _after(lambda f, g, u, _: np.where(f > u, 4 + 0.3 * g, 0.5 * g)),
    "cap": _after(lambda f, g, u, _: np.minimum(10 + f, 10 + u)),
    "dead_band": _after(lambda f, g, u, _: f - np.clip(f, -0.5 * u - 0.2, 0.3)),
    "contact": _after(lambda f, g, u, _: np.maximum(f - u + 0.5, 0) ** 1.5),
    "alarm": _after(lambda f, g, u, _: 1.0 * (f > 1.2 * u)),
    "tally": _after(lambda f, g, u, _: np.floor((3 + 5 * u) * expit(f))),
}
NOISY = {
    "scatter": _after(lambda f, g, u, rng: f + (0.05 + 0.4 * u) * rng.standard_normal(len(f))),
    "outliers": _after(lambda f, g, u, rng: f + (0.1 + 0.3 * u) * rng.standard_t(6, len(f))),
    "fatigue": _after(lambda f, g, u, rng: np.exp(0.4 * np.arcsinh(f)) * rng.weibull(1.5 + 2 * u, len(f))),
    "fan": _after(lambda f, g, u, rng: f + expit(2 * g) * rng.standard_normal(len(f))),
    "arrivals": _after(lambda f, g, u, rng: 1.0 * rng.poisson((2 + 8 * u) * expit(f))),
    "lottery": _after(lambda f, g, u, rng: 1.0 * (rng.random(len(f)) < expit(f - 2 * u))),
    "claims": _after(lambda f, g, u, rng: (rng.random(len(f)) < expit(f)) * rng.gamma(3, 1 + expit(g))),
}


def _with_local_effect(simulate: Simulator, rng: Rng) -> Simulator:
    """The first input also has a peak or a steep edge of its own, which a coarse design may step over."""
    place, width, height = rng.uniform(-1.5, 1.5), rng.uniform(0.15, 0.5), rng.choice([-1, 1]) * rng.uniform(1, 3)
    shape = (lambda t: 1 / (1 + t**2)) if rng.random() < 0.5 else expit

    def with_effect(z: Array) -> Array:
        return simulate(z + height * shape((z[:, :1] - place) / width))

    return with_effect


def _latin(space: InputSpace, count: int, rng: Rng) -> Array:
    return stats.qmc.LatinHypercube(space.dimension, rng=rng).random(count)


def _levels(count: int) -> Array:
    return np.linspace(0.02, 0.98, count)


def _grid(space: InputSpace, count: int, rng: Rng) -> Array:
    whole = np.array(list(product(_levels(max(round(count ** (1 / space.dimension)), 3)), repeat=space.dimension)))
    return rng.permutation(whole)[: 2 * count]


def _few_levels(space: InputSpace, count: int, rng: Rng) -> Array:
    unit = _latin(space, count, rng)
    unit[:, 0] = np.resize(_levels(int(rng.integers(3, 8))), count)
    return unit


def _sweep(space: InputSpace, count: int, rng: Rng) -> Array:
    return np.unique(0.5 + np.kron(np.eye(space.dimension), _levels(9)[:, None] - 0.5), axis=0)


def _part(space: InputSpace, count: int, rng: Rng) -> Array:
    """Made for a narrower range of one input."""
    unit = _latin(space, count, rng)
    unit[:, 0] *= rng.uniform(0.5, 0.8)
    return unit


DESIGNS: dict[str, Callable[[InputSpace, int, Rng], Array]] = {
    "latin": _latin,
    "random": lambda space, count, rng: rng.random((count, space.dimension)),
    "grid": _grid,
    "few_levels": _few_levels,
    "sweep": _sweep,
    "part": _part,
    "repeats": lambda space, count, rng: np.repeat(_latin(space, count // 5, rng), 5, axis=0),
}
_EXACT_DESIGNS = ("ask", "latin", "random", "ask", "grid", "few_levels", "sweep", "part")
_NOISY_DESIGNS = ("ask", "latin", "repeats")


class Study(NamedTuple):
    kind: str
    design: str
    space: InputSpace
    simulate: Simulator
    z: Array
    y: Array


def study(population: int, index: int, spec: SurrogateSpec) -> Study:
    """The kinds take turns. Each population has simulators, inputs and designs of its own."""
    rng, kinds = np.random.default_rng([population, index]), EXACT | NOISY
    kind, d = list(kinds)[index % len(kinds)], int(rng.choice([2, 3, 4, 6]))
    designs = _NOISY_DESIGNS if kind in NOISY else _EXACT_DESIGNS
    design = designs[(index // len(kinds) + index % len(kinds)) % len(designs)]
    space = space_of([{"name": f"x{axis}", **_DISTRIBUTIONS[rng.integers(len(_DISTRIBUTIONS))]} for axis in range(d)])
    simulate, count = kinds[kind](rng, d), int(rng.integers(10, 20) * d + 80 * (kind in NOISY))
    if design in ("grid", "few_levels", "sweep", "part"):
        simulate = _with_local_effect(simulate, rng)
    if design == "ask":
        return Study(kind, design, space, simulate, *asked(space, spec, simulate, count, index))
    z = space.from_unit_cube(DESIGNS[design](space, count, rng))
    return Study(kind, design, space, simulate, z, simulate(z))


def asked(space: InputSpace, spec: SurrogateSpec, simulate: Simulator, count: int, seed: int) -> tuple[Array, Array]:
    """The runs of a default study with two solvers."""
    criterion = AutoCriterion(criterion="auto")
    z = space.from_unit_cube(_latin(space, criterion.initial_size(space.dimension), np.random.default_rng(seed)))
    y, sampler = simulate(z), Sampler(space, spec, criterion, seed)
    new, tunings = sampler.propose(z, {"y": y}, 2, {})
    while len(z) < count:
        z, y = np.vstack([z, new]), np.append(y, simulate(new))
        new, tunings = sampler.propose(z, {"y": y}, 2, tunings)
    return z, y
