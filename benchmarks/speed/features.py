"""Each feature through each interface, on a small study and a large one, beside a peer that works in process."""

import secrets
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from benchmarks import peers
from benchmarks.cases import Case
from benchmarks.harness import sample_moments, sobol_points, timed
from benchmarks.speed.bench import SPACE_FILLING, Bench, bench, case, columns, design
from benchmarks.speed.interfaces import Http, Interface, Python, Shell, write_table
from benchmarks.stack import EMULANT, Server
from emulant import Client

HEADINGS = [
    "Feature",
    "Inputs / runs",
    "HTTP (ms)",
    "Client (ms)",
    "CLI (ms)",
    "Peer",
    "Peer (ms)",
    "Ratio",
    "Peak (MB)",
]
SIZES = [(4, 150), (10, 1000)]
PEER_POINTS = 16
"""The peers sample 2 to this power of points, and give no interval."""

Row = list[Any]


class Comparison:
    """One study for each interface."""

    def __init__(self, on: Bench, of: Case, **options: Any) -> None:
        self._on, self._size = on, f"{len(of.laws)} / {of.budget}"
        self.interfaces = [kind(on, f"s{secrets.token_hex(4)}") for kind in (Http, Python, Shell)]
        definition = {"inputs": of.inputs, "outputs": [{"name": "y"}]} | options
        self.creating = [timed(interface.create, definition)[0] for interface in self.interfaces]

    def timed(self, work: Callable[[Interface], Any]) -> list[float]:
        self._on.peak()
        return [timed(work, interface)[0] for interface in self.interfaces]

    def row(self, feature: str, ours: list[float], peer: str, theirs: float) -> Row:
        """The ratio is the peer's time over the client's."""
        return [feature, self._size, *map(_ms, ours), peer, _ms(theirs), theirs / ours[1], self._on.peak()]


def _ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def bookkeeping(on: Bench, of: Case) -> Iterator[Row]:
    (x, y), study = design(of), Comparison(on, of, **SPACE_FILLING)
    creating, optuna = timed(peers.Optuna, on.folder, len(of.laws))
    yield study.row("Create", study.creating, "Optuna", creating)
    table = write_table(on.folder / "runs.csv", columns(x) | {"y": y})
    yield study.row("Import", study.timed(lambda i: i.import_table(table)), "Optuna", timed(optuna.add, x, y)[0])
    yield study.row("Export", study.timed(lambda i: i.export()), "Optuna", timed(optuna.export)[0])
    asks = [[timed(i.ask) for _ in range(i.rounds)] for i in study.interfaces]
    tells = [[timed(i.tell, run) for _, run in asked] for i, asked in zip(study.interfaces, asks, strict=True)]
    their_asks = [timed(optuna.ask) for _ in range(50)]
    their_tells = [timed(optuna.study.tell, trial, 1.0) for _, trial in their_asks]
    for feature, ours, theirs in [("Ask", asks, their_asks), ("Tell", tells, their_tells)]:
        *medians, peer = (float(np.median([seconds for seconds, _ in calls])) for calls in (*ours, theirs))
        yield study.row(feature, medians, "Optuna", peer)


def numerics(on: Bench, of: Case) -> Iterator[Row]:
    (x, y), space = design(of), of.space
    table, z = write_table(on.folder / "runs.csv", columns(x) | {"y": y}), space.standardise(x)
    kriging = ("libKriging", timed(peers.libkriging, z, y, "gauss")[0])
    fits = {"auto": kriging, "pce": ("OpenTURNS", timed(peers.adaptive_lars, space, z, y, 500)[0]), "bsvr": kriging}
    for kind, peer in fits.items():
        study = Comparison(on, of, surrogate={"kind": kind})
        study.timed(lambda i: i.import_table(table))
        yield study.row(f"Fit `{kind}`", study.timed(lambda i: i.result("model")), *peer)

    model, level = (
        partial(peers.in_blocks, peers.scikit_learn(z, y, tuned=of.budget < 500).predict),
        np.quantile(y, 0.99),
    )

    def sampled() -> Any:
        return model(space.standardise(sobol_points(space, PEER_POINTS)))

    def density() -> Any:
        return stats.gaussian_kde(values := sampled())(np.linspace(values.min(), values.max(), 401))

    laws = [stats.uniform(-(3**0.5), 12**0.5)] * space.dimension
    statistics = {
        "Moments": ("moments", {}, lambda: sample_moments(sampled())),
        "Sobol": ("sobol", {}, lambda: stats.sobol_indices(func=lambda at: model(at.T), n=2**14, dists=laws)),
        "Density": ("distribution", {}, density),
        "Probability": ("probability", {"above": level}, lambda: np.mean(sampled() > level)),
    }
    for feature, (kind, query, theirs) in statistics.items():
        ours = study.timed(lambda i, kind=kind, query=query: i.result(kind, **query))
        yield study.row(feature, ours, "scikit-learn, scipy", timed(theirs)[0])
    points = np.random.default_rng(0).random((100_000, space.dimension))
    file = write_table(on.folder / "points.csv", columns(points))
    ours = study.timed(lambda i: i.predict(points, file))
    yield study.row("Predict 1e5 points", ours, "scikit-learn", timed(model, space.standardise(points))[0])


def fields(on: Bench, of: Case, size: int) -> Iterator[Row]:
    x, y = design(of)
    values = np.sin(np.outer(y, np.linspace(0.2, 1.5, size))) + np.outer(x[:, 0], np.linspace(-1, 1, size))
    table = write_table(on.folder / "field.csv", columns(x) | {f"y[{i}]": c for i, c in enumerate(values.T)})
    study, z = Comparison(on, of, outputs=[{"name": "y", "size": size}]), of.space.standardise(x)
    ours = study.timed(lambda i: (i.import_table(table), i.result("moments")))
    at, some = of.space.standardise(sobol_points(of.space, 12)), values.T[:: size // 20]
    theirs, _ = timed(lambda: [sample_moments(peers.libkriging(z, column, "gauss")(at)) for column in some])
    yield study.row(
        f"Field of {size}: import to moments", ours, "libKriging, from 20 columns", theirs * size / len(some)
    )


def start_up() -> Iterator[Row]:
    def process(*command: str) -> float:
        return min(timed(partial(subprocess.run, command, check=True, capture_output=True))[0] for _ in range(3))

    with tempfile.TemporaryDirectory() as folder:
        serving, server = timed(Server, "--data", folder, "--log-level", "error")
        Client(server.url).studies()
        server.stop()
        theirs = process(sys.executable, "-c", f"import optuna; optuna.create_study(storage='sqlite:///{folder}/o.db')")
    importing, helping = process(sys.executable, "-c", "import emulant"), process(*EMULANT, "--help")
    yield ["Start-up", "", _ms(serving), _ms(importing), _ms(helping), "Optuna", _ms(theirs), theirs / importing, ""]


def rows(_: Namespace) -> Iterator[Row]:
    yield from start_up()
    with bench() as on:
        for size in SIZES:
            yield from bookkeeping(on, case(*size))
            yield from numerics(on, case(*size))
        yield from fields(on, case(4, 60), 200)
        yield from fields(on, case(8, 200), 2000)
