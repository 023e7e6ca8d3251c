"""The reference problems, and the tables of real simulator runs. Data files are read from a folder that you give."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import space_of
from core.arrays import Array
from core.inputs.space import InputSpace
from emulant.problems import PROBLEMS

Law = dict[str, Any]


@dataclass(frozen=True)
class Case:
    laws: list[Law]
    function: Callable[[Array], Array]
    """Takes one row of values for each input."""
    budget: int

    @property
    def inputs(self) -> list[Law]:
        return [{"name": f"x{number}", **law} for number, law in enumerate(self.laws, 1)]

    @property
    def space(self) -> InputSpace:
        return space_of(self.inputs)


def uniform(lower: float, upper: float) -> Law:
    return {"distribution": "uniform", "lower": lower, "upper": upper}


def normal(mean: float, std: float) -> Law:
    return {"distribution": "normal", "mean": mean, "std": std}


def _ishigami(x: Array) -> Array:
    return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + x[2] ** 4 * np.sin(x[0]) / 10


def _borehole(x: Array) -> Array:
    radius, reach, upper_transmissivity, upper_head, lower_transmissivity, lower_head, length, conductivity = x
    aquifers = np.log(reach / radius) * (1 / upper_transmissivity + 1 / lower_transmissivity)
    return 2 * np.pi * (upper_head - lower_head) / (aquifers + 2 * length / (radius**2 * conductivity))


def _wing(x: Array) -> Array:
    factors = [*x[:3], np.cos(np.deg2rad(x[3])), x[4], x[5], 100 * x[6], x[7], x[8]]
    powers = np.array([0.758, 0.0035, 0.6, -0.9, 0.006, 0.04, -0.3, 0.49, 0.49])
    return 0.036 * np.exp(powers @ np.log(factors)) + x[0] * x[9]


def _oakley(table: dict[str, Any], x: Array) -> Array:
    quadratic = np.einsum("in,ij,jn->n", x, table["M"], x, optimize=True)
    return np.dot(table["a1"], x) + np.dot(table["a2"], np.sin(x)) + np.dot(table["a3"], np.cos(x)) + quadratic


def _high54(x: Array) -> Array:
    weights = np.arange(1, 55) / 54
    sums = 3 + weights @ (x**3 - 5 * x) + np.log(weights @ (x**2 + x**4) / 3)
    return sums + x[1] * (x[0] * x[1] + x[3]) - x[2] * x[4] + x[50] + x[49] * x[53] ** 2


def reference_cases(data: Path) -> dict[str, Case]:
    """`data` holds oakley_ohagan.json: the coefficients a1, a2, a3 and M of Oakley and O'Hagan (2004)."""
    cases = {name: Case([p.law] * p.dimension, p.function, p.budget) for name, p in PROBLEMS.items() if name != "1d"}
    wells = [normal(0.1, 0.0161812), {"distribution": "lognormal", "log_mean": 7.71, "log_std": 1.0056}]
    wells += map(uniform, [63070, 990, 63.1, 700, 1120, 9855], [115600, 1110, 116, 820, 1680, 12045])
    wing_lower = [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025]
    wing_upper = [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08]
    oakley = partial(_oakley, json.loads((data / "oakley_ohagan.json").read_text()))
    return cases | {
        "ishigami": Case([uniform(-np.pi, np.pi)] * 3, _ishigami, 100),
        "borehole": Case(wells, _borehole, 120),
        "wing": Case(list(map(uniform, wing_lower, wing_upper)), _wing, 150),
        "oakley": Case([normal(0, 1)] * 15, oakley, 300),
        "high54": Case([uniform(1, 2)] * 19 + [uniform(1, 3)] + [uniform(1, 2)] * 34, _high54, 400),
    }


@dataclass(frozen=True)
class Table:
    """A CSV file with a header, whose first columns are the inputs. Their laws are uniform over their ranges."""

    name: str
    dimension: int
    told: int
    field: bool = False

    def split(self, data: Path, seed: int) -> tuple[list[Law], Array, Array, Array, Array]:
        """The inputs' laws, then inputs and outputs of the told rows, then those of the other rows."""
        rows = np.random.default_rng(seed).permutation(np.loadtxt(data / f"{self.name}.csv", delimiter=",", skiprows=1))
        x, y = rows[:, : self.dimension], rows[:, self.dimension :]
        inputs = [{"name": f"x{i}", **uniform(float(c.min()), float(c.max()))} for i, c in enumerate(x.T, 1)]
        return inputs, x[: self.told], y[: self.told], x[self.told :], y[self.told :]

    def error(self, predicted: Array, true: Array) -> float:
        """The relative mean squared error: pooled over a field, or the geometric mean over several outputs."""
        squares, variances = np.mean((predicted - true) ** 2, axis=0), true.var(axis=0)
        return float(squares.sum() / variances.sum() if self.field else np.exp(np.log(squares / variances).mean()))


TABLES = [
    Table("cantilever_truss", 6, 150),
    Table("b777_engine", 3, 150),
    Table("fission_gas", 2, 100),
    Table("cardiac_four_chamber", 45, 300),
    Table("elastic_block", 11, 120, field=True),
    Table("naca0012_pressure", 1, 20, field=True),
]
