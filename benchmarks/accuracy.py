"""The defaults over HTTP against the best peer, on the same number of runs, and whether the error bars hold."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.amse_paper import PUBLISHED_AMSE
from benchmarks.cases import TABLES, Case, Table, reference_cases
from benchmarks.further_cases import DESIGNED_ON, SET_ASIDE
from benchmarks.harness import (
    FIGURES,
    latin_hypercube,
    print_table,
    relative_mse,
    sample_moments,
    service,
    sobol_points,
)
from core.arrays import Array
from emulant import Client, Study
from emulant.values import MOMENTS

GAIN_CAP = 1000
PLOTTED = ("P1", "P4", "ishigami", "borehole", "wing", "duffing")
KERNEL_PEERS = {
    "libKriging, Gaussian": partial(peers.libkriging, kernel="gauss"),
    "libKriging, Matérn": partial(peers.libkriging, kernel="matern5_2"),
    "scikit-learn": lambda z, y: peers.scikit_learn(z, y).predict,
}


def kernel_peers(dimension: int) -> dict[str, Any]:
    """scikit-learn takes minutes for each fit with many inputs."""
    return {name: fit for name, fit in KERNEL_PEERS.items() if dimension <= 25 or name != "scikit-learn"}


def drive(study: Study, case: Case, runs: int, batch: int = 1) -> None:
    while runs > 0 and not (asked := study.ask(min(batch, runs), wait=300)).done:
        y = case.function(np.array([list(run.inputs.values()) for run in asked.runs]).T)
        study.tell_many({"id": run.id, "outputs": {"y": value}} for run, value in zip(asked.runs, y, strict=True))
        runs -= len(y)


def predict(study: Study, x: Array) -> dict[str, Array]:
    found = study.predict({f"x{i}": column for i, column in enumerate(x.T, 1)})
    return {name: np.array(prediction.mean) for name, prediction in found.items()}


def peer_errors(case: Case, budget: int, seed: int, test: Array, true: Array) -> dict[str, float]:
    def standardise(x: Array) -> Array:
        return (x - test.mean(axis=0)) / test.std(axis=0)

    space, errors = case.space, {}
    designs = {
        "": latin_hypercube(space, budget, seed),
        ", active": peers.largest_variance_design(case, budget, seed, standardise),
    }
    for label, x in designs.items():
        for name, fit in kernel_peers(space.dimension).items():
            errors[name + label] = relative_mse(fit(standardise(x), case.function(x.T))(standardise(test)), true)
    lars = peers.adaptive_lars(space, space.standardise(designs[""]), case.function(designs[""].T), 1700)
    return errors | {"OpenTURNS": relative_mse(lars(space.standardise(test)), true)}


def measure_case(client: Client, name: str, case: Case, seeds: int, batch: int) -> list[Any]:
    test, reference = sobol_points(case.space, 13), sample_moments(case.function(sobol_points(case.space, 20, 2).T))
    true, ours, theirs = case.function(test.T), [], []
    for seed in range(seeds):
        study = client.create_study(inputs=case.inputs, outputs=["y"], budget=case.budget, seed=seed)
        drive(study, case, case.budget, batch)
        predicted, found = predict(study, test)["y"], study.moments()["y"]
        error = relative_mse(predicted, true)
        covered = np.mean(
            [getattr(found, m).lower <= r <= getattr(found, m).upper for m, r in zip(MOMENTS, reference, strict=True)]
        )
        paper = gmean(
            100 * abs(sample_moments(predicted) / sample_moments(true) - 1) / PUBLISHED_AMSE.get(name, np.nan)
        )
        ours.append([error, error / study.model()["y"]["relative_mse"], paper, covered])
        theirs.append(peer_errors(case, case.budget, seed, test, true))
    error, claimed, paper, _ = np.median(ours, axis=0)
    least, best = min((np.median([errors[peer] for errors in theirs]), peer) for peer in theirs[0])
    gain, covered = min(least / error, GAIN_CAP), f"{np.mean(ours, axis=0)[-1]:.0%}"
    return [
        name,
        f"{len(case.laws)} / {case.budget}",
        error,
        least,
        best,
        float(gain),
        claimed,
        covered,
        paper if paper == paper else "",
    ]


def measure_table(client: Client, table: Table, data: Path, seeds: int) -> list[Any]:
    ours, theirs = [], []
    for seed in range(seeds):
        inputs, x, y, test, true = table.split(data, seed)
        values = {"y": y} if table.field else {f"y{j}": column for j, column in enumerate(y.T)}
        study = client.create_study(
            inputs=inputs, outputs=[{"name": name, "size": y.shape[1] if table.field else None} for name in values]
        )
        names = [law["name"] for law in inputs]
        study.tell_many(
            {"inputs": dict(zip(names, x[i], strict=True)), "outputs": {k: v[i] for k, v in values.items()}}
            for i in range(len(x))
        )
        ours.append(table.error(np.column_stack(list(predict(study, test).values())), true))
        z, at = ((points - x.mean(axis=0)) / x.std(axis=0) for points in (x, test))
        fits = {name: fit for name, fit in KERNEL_PEERS.items() if y.shape[1] <= 10 or name != "scikit-learn"}
        columns = {
            name: [fit(z, c)(at) if c.std() else np.full(len(at), c[0]) for c in y.T] for name, fit in fits.items()
        }
        theirs.append({name: table.error(np.column_stack(found), true) for name, found in columns.items()})
    least, best = min((np.median([errors[peer] for errors in theirs]), peer) for peer in theirs[0])
    return [
        table.name,
        f"{table.dimension} / {table.told}",
        np.median(ours),
        least,
        best,
        float(least / np.median(ours)),
    ]


def with_mean_gain(rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
    gains = []
    for row in rows:
        gains.append(row[5])
        yield row
    yield ["Geometric mean", "", "", "", "", float(gmean(gains)), *[""] * (len(row) - 6)]


def plot_convergence(client: Client, cases: dict[str, Case]) -> None:
    figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    for panel, name in zip(axes.flat, PLOTTED, strict=True):
        case, ours = cases[name], []
        test, counts = sobol_points(case.space, 13), np.linspace(0, case.budget, 6).astype(int)[2:]
        true, study = case.function(test.T), client.create_study(inputs=case.inputs, outputs=["y"])
        for more in np.diff(counts, prepend=0):
            drive(study, case, int(more))
            ours.append(max(relative_mse(predict(study, test)["y"], true), 1e-14))
        theirs = [peer_errors(case, int(count), 0, test, true) for count in counts]
        for tool in ("libKriging", "scikit-learn", "OpenTURNS"):
            best = [min(error for peer, error in errors.items() if peer.startswith(tool)) for errors in theirs]
            panel.semilogy(counts, best, "--", label=f"{tool}, at its best")
        panel.semilogy(counts, ours, "ko-", label="emulant")
        panel.set(title=name, xlabel="runs", ylabel="relative MSE")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(FIGURES / "error_against_runs.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with the files that docs/benchmarks.md lists")
    parser.add_argument("parts", nargs="+", choices=["reference", "designed-on", "set-aside", "tables", "plot"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=1, help="runs in each ask")
    options = parser.parse_args()
    groups = {"reference": reference_cases(options.data), "designed-on": DESIGNED_ON, "set-aside": SET_ASIDE}
    headings = ["Inputs / runs", "emulant", "Best peer", "Which", "Gain"]
    with service() as server:
        for part in options.parts:
            if part == "plot":
                plot_convergence(server, groups["reference"] | DESIGNED_ON)
            elif part == "tables":
                rows = (measure_table(server, table, options.data, options.seeds) for table in TABLES)
                print_table(["Table", *headings], with_mean_gain(rows))
            else:
                rows = (measure_case(server, *named, options.seeds, options.batch) for named in groups[part].items())
                print_table(
                    ["Problem", *headings, "True over reported error", "Covered", "Over the paper"],
                    with_mean_gain(rows),
                )
