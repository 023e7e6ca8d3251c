"""What the benchmarks share."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from core.arrays import Array
from core.inputs.space import InputSpace
from emulant import Client, ResultWarning
from emulant.cli.local_server import local_server
from service.schemas.definition import Definition

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


@contextmanager
def service() -> Iterator[Client]:
    """A fresh server with its workers warm."""
    warnings.simplefilter("ignore", ResultWarning)
    with local_server() as (url, token), Client(url, token=token) as client:
        inputs = [{"name": "x", "distribution": "normal", "mean": 0, "std": 1}]
        study = client.create_study(inputs=inputs, outputs=["y"], budget=12)
        study.run(lambda point: point["x"] ** 2)
        study.predict({"x": [0.0]})
        yield client


def space_of(inputs: list[dict[str, Any]]) -> InputSpace:
    return Definition.model_validate({"inputs": inputs, "outputs": [{"name": "y"}]}).space


def sobol_points(space: InputSpace, log2_count: int, seed: int = 1) -> Array:
    """In the inputs' own units."""
    return space.restore(space.from_unit_cube(stats.qmc.Sobol(space.dimension, rng=seed).random_base2(log2_count)))


def latin_hypercube(space: InputSpace, count: int, seed: int) -> Array:
    """In the inputs' own units."""
    return space.restore(space.from_unit_cube(stats.qmc.LatinHypercube(space.dimension, seed=seed).random(count)))


def sample_moments(y: Array) -> Array:
    return np.array([y.mean(), y.std(), stats.skew(y), stats.kurtosis(y, fisher=False)])


def relative_mse(predicted: Array, true: Array) -> float:
    return float(np.mean((predicted - true) ** 2) / true.var())


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
