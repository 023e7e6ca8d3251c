"""The entropy paper's comparison of twelve sparse solvers, and its pointwise study of a field."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from benchmarks.cases import TABLES, Case, Table, reference_cases, uniform
from benchmarks.harness import FIGURES, latin_hypercube, print_table, relative_mse, sobol_points, space_of
from core.arrays import Array
from core.pce.basis import Basis
from core.pce.recipes import Candidates, Variant
from core.pce.search import Scope, search_variant
from core.pce.solvers import SOLVERS, SolverName
from core.pce.spec import PceSpec
from core.pce.terms import hyperbolic_terms
from core.surrogate.output import OutputModel

ENTROPIES = ("none", "ent", "hent")
MEASURES = ("relative MSE", "sparsity", "KL divergence")
NOISE = 1e-3  # of the output's standard deviation


class Setting(NamedTuple):
    case: Case
    degree: int
    q: float
    sizes: tuple[int, ...]


def toy(x: Array) -> Array:
    return 6 * np.sin(x[1]) + 4 * x[0] * (np.cos(x[0]) + 1) + 5 * x[0] ** 6 + 1e-10 * 9 ** x[0] * x[0] ** 22


def candidates_of(setting: Setting, size: int, seed: int) -> tuple[Candidates, float, float]:
    """With the shift and scale of the noisy runs."""
    space = setting.case.space
    x = latin_hypercube(space, size, seed)
    y = setting.case.function(x.T)
    y += NOISE * y.std() * np.random.default_rng(seed).standard_normal(size)
    terms = hyperbolic_terms(space.dimension, setting.degree, setting.q, 10_000)
    return Candidates(space, terms, space.standardise(x), stats.zscore(y)[None]), y.mean(), y.std()


def kl_divergence(true: Array, predicted: Array) -> float:
    """Over 100 bins that each hold an equal share of the true values."""
    counts = np.bincount(np.searchsorted(np.quantile(true, np.arange(1, 100) / 100), predicted), minlength=100)
    return float(stats.entropy(np.ones(100), counts + 0.5))


def compare_variants(setting: Setting, solver: SolverName, seeds: int) -> Array:
    """Medians, shape (entropies, sizes, measures). As in the paper, γ comes from a preliminary design."""
    weighted = search_variant(candidates_of(setting, setting.sizes[1], 999)[0], Scope((solver,), ("hent",)))
    space, measured = setting.case.space, np.empty((seeds, len(ENTROPIES), len(setting.sizes), len(MEASURES)))
    test = sobol_points(space, 15)
    true = setting.case.function(test.T)
    for seed, (place, size) in product(range(seeds), enumerate(setting.sizes)):
        candidates, shift, scale = candidates_of(setting, size, seed)
        for row, variant in enumerate(
            [Variant(solver), search_variant(candidates, Scope((solver,), ("ent",))), weighted]
        ):
            selection, coefficients = candidates.fit(variant, 0)
            kept = candidates.terms[selection.terms]
            predicted = shift + scale * Basis.of(space).weighted_sum(kept, coefficients, space.standardise(test))
            sparsity = len(kept) / len(candidates.terms)
            measured[seed, row, place] = relative_mse(predicted, true), sparsity, kl_divergence(true, predicted)
    return np.median(measured, axis=0)


def pointwise_errors(table: Table, data: Path, solver: SolverName, entropy: str, seeds: int) -> Array:
    """Median relative errors of the field's mean and standard deviation over the other rows, and its relative MSE."""
    spec, errors = PceSpec(kind="pce", solver=solver, entropy=entropy, degree=5, fields="pointwise"), []
    for seed in range(seeds):
        inputs, x, y, test, true = table.split(data, seed)
        space = space_of(inputs)
        predicted = OutputModel.fit(spec, space, space.standardise(x), y, seed).mean(space.standardise(test))
        gaps = [
            np.linalg.norm(f(predicted, axis=0) - f(true, axis=0)) / np.linalg.norm(f(true, axis=0))
            for f in (np.mean, np.std)
        ]
        errors.append([*gaps, table.error(predicted, true)])
    return np.median(errors, axis=0)


def plot(settings: dict[str, Setting], results: dict[str, Array]) -> None:
    figure, axes = plt.subplots(len(settings), len(MEASURES), figsize=(12, 12), layout="constrained")
    for (row, (name, setting)), (column, measure) in product(enumerate(settings.items()), enumerate(MEASURES)):
        for (colour, solver), (style, entropy) in product(enumerate(SOLVERS), enumerate(ENTROPIES)):
            values, line = results[name][colour, style, :, column], ("-", ":", "--")[style]
            axes[row, column].semilogy(setting.sizes, values, f"C{colour}{line}", label=f"{solver}, {entropy}")
        axes[row, column].set(title=name, xlabel="runs", ylabel=measure)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(FIGURES / "entropy_comparison.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with oakley_ohagan.json and the two field tables")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    cases, seeds = reference_cases(arguments.data), arguments.seeds
    settings = {
        "toy": Setting(Case([uniform(-np.pi, np.pi)] * 2, toy, 0), 22, 1, (30, 45, 70, 100)),
        "ishigami": Setting(cases["ishigami"], 14, 1, (40, 60, 100, 200)),
        "oakley": Setting(cases["oakley"], 4, 1, (150, 300, 500)),
        "high54": Setting(cases["high54"], 3, 0.75, (150, 250, 400)),
    }
    with ProcessPoolExecutor() as pool:
        futures = [[pool.submit(compare_variants, s, solver, seeds) for solver in SOLVERS] for s in settings.values()]
        results = {
            name: np.array([future.result() for future in row]) for name, row in zip(settings, futures, strict=True)
        }
        rows = (
            [
                f"{name}, {settings[name].sizes[place]} runs",
                *(" / ".join(f"{e:.1e}" for e in found[:, place, 0]) for found in results[name]),
            ]
            for name in settings
            for place in (1, -1)
        )
        print_table(["Relative MSE: plain / Ent- / HEnt-", *SOLVERS], rows)
        plot(settings, results)

        for table in TABLES[-1], replace(TABLES[-2], told=60):
            variants = list(product(SOLVERS, ENTROPIES))
            errors = [
                pool.submit(pointwise_errors, table, arguments.data, *v, seeds if table.dimension == 1 else 1)
                for v in variants
            ]
            by_solver = np.reshape([future.result() for future in errors], (len(SOLVERS), len(ENTROPIES), 3))
            rows = (
                [label, *(" / ".join(f"{e:.3f}" for e in found[:, place]) for found in by_solver)]
                for place, label in enumerate(["error of the mean", "error of the standard deviation", "relative MSE"])
            )
            print_table([f"{table.name}, {table.told} runs: plain / Ent- / HEnt-", *SOLVERS], rows)
