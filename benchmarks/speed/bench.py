"""A warm server whose memory is watched, and functions that no part of emulant was tuned on."""

import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.cases import Case, uniform
from benchmarks.harness import latin_hypercube, relative_mse, sobol_points
from benchmarks.stack import Server
from core.arrays import Array
from emulant import Client, ResultWarning, Study

BSVR = {"surrogate": {"kind": "bsvr"}}
SPACE_FILLING = {"sampling": {"criterion": "space_filling"}}


def _ridges(x: Array) -> Array:
    weights = 0.7 ** np.arange(len(x))
    return np.sin(2 * weights @ x) + 2 / (1 + weights @ (x - 0.3) ** 2) + x[0] * np.exp(x[1] - x[-1] / 2)


def case(inputs: int, runs: int) -> Case:
    return Case([uniform(0, 1)] * inputs, _ridges, runs)


def design(of: Case, seed: int = 0) -> tuple[Array, Array]:
    x = latin_hypercube(of.space, of.budget, seed)
    return x, of.function(x.T)


def columns(x: Array) -> dict[str, Array]:
    return {f"x{number}": column for number, column in enumerate(np.ascontiguousarray(x.T), 1)}


def entries(x: Array, **outputs: Array) -> list[dict[str, Any]]:
    names = list(columns(x))
    return [
        {"inputs": dict(zip(names, row, strict=True)), "outputs": {name: y[i] for name, y in outputs.items()}}
        for i, row in enumerate(x.tolist())
    ]


def error_of(study: Study, of: Case, output: str = "y") -> float:
    test = sobol_points(of.space, 12)
    return relative_mse(np.array(study.predict(columns(test))[output].mean), of.function(test.T))


@dataclass
class Bench:
    server: Server
    client: Client
    folder: Path

    def processes(self) -> list[psutil.Process]:
        return [root := psutil.Process(self.server.process.pid), *root.children(recursive=True)]

    def peak(self) -> int:
        """The most that any one of those processes has held since the last call, in MB, as Linux records it."""
        peaks = []
        for folder in (Path(f"/proc/{process.pid}") for process in self.processes()):
            with suppress(OSError):
                peaks += map(int, re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text()))
                (folder / "clear_refs").write_text("5")
        return round(max(peaks) / 1024)

    def told(self, of: Case, **options: Any) -> Study:
        study = self.client.create_study(inputs=of.inputs, outputs=["y"], **options)
        x, y = design(of)
        study.tell_many(entries(x, y=y))
        return study


@contextmanager
def bench() -> Iterator[Bench]:
    warnings.simplefilter("ignore", ResultWarning)
    with tempfile.TemporaryDirectory() as folder:
        server = Server("--data", folder, "--log-level", "error")
        try:
            with Client(server.url) as client:
                ready = Bench(server, client, Path(folder))
                small = case(2, 16)
                study = client.create_study(inputs=small.inputs, outputs=["y"], budget=small.budget)
                study.run(lambda point: point["x1"] ** 2)
                error_of(study, small)
                yield ready
        finally:
            server.stop()
