"""The AMSE paper's Tables 4 to 7 and its convergence curves, for all four criteria, as medians over seeds."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import gmean

from benchmarks.harness import FIGURES, print_table, sample_moments, sobol_points
from core.arrays import Array
from core.inputs.designs import sequence_point
from core.sampling.sampler import Sampler
from core.surrogate.output import OutputModel
from emulant.problems import PROBLEMS, Problem
from service.schemas.definition import Definition

CRITERIA = ("mei", "cv_voronoi", "mmse", "amse")
MOMENTS = ("mean", "standard deviation", "skewness", "kurtosis")
PUBLISHED_AMSE = {  # errors in percent, from Tables 4 to 7
    "P1": (0.2401, 0.0989, 1.17126, 0.64745),
    "P2": (0.7125, 0.0076, 0.07698, 0.0129),
    "P3": (0.4698, 0.4936, 0.44338, 0.04331),
    "P4": (0.0936, 0.5214, 0.4758, 0.10787),
    "P5": (0.0099, 0.0647, 0.27997, 0.33926),
    "P6": (0.0935, 3.0182, 0.0285, 0.14522),
}


def checkpoints(problem: Problem) -> Array:
    return np.linspace(problem.initial_size, problem.budget, 11).astype(int)


def moment_errors(name: str, criterion: str, seed: int) -> Array:
    """In percent (eq. 19), shape (checkpoints, 4). Model and function are sampled at the same points."""
    problem = PROBLEMS[name]
    options = {"surrogate": {"kind": "bsvr"}, "sampling": {"criterion": criterion}}
    study = Definition.model_validate({"inputs": problem.inputs, "outputs": [{"name": "y"}], **options})
    space, size = study.space, problem.initial_size
    z = space.from_unit_cube(np.array([sequence_point(i, space.dimension, size, seed) for i in range(size)]))
    sampler, tunings = Sampler(space, study.surrogate, study.sampling, seed), {}
    y = problem.function(space.restore(z).T)
    while len(z) < problem.budget:
        point, tunings = sampler.propose(z, {"y": y}, 1, tunings)
        z, y = np.vstack([z, point]), np.append(y, problem.function(space.restore(point).T))

    test = sobol_points(space, 16)
    true = sample_moments(problem.function(test.T))
    models = (OutputModel.fit(study.surrogate, space, z[:n], y[:n], seed) for n in checkpoints(problem))
    return np.array(
        [100 * abs(sample_moments(model.mean(space.standardise(test))[:, 0]) / true - 1) for model in models]
    )


def plot(medians: Array) -> None:
    figure, axes = plt.subplots(6, 4, figsize=(12, 13), layout="constrained")
    for (row, name), (column, moment) in product(enumerate(PUBLISHED_AMSE), enumerate(MOMENTS)):
        panel, problem = axes[row, column], PROBLEMS[name]
        panel.semilogy(checkpoints(problem), medians[row, :, :, column].T, label=CRITERIA)
        panel.plot(problem.budget, PUBLISHED_AMSE[name][column], "k*", label="amse, as published")
        panel.set(title=f"{name}: {moment}", xlabel="runs", ylabel="error (%)")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    figure.savefig(FIGURES / "amse_convergence.png", dpi=80)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=9)
    seeds = parser.parse_args().seeds
    with ProcessPoolExecutor() as pool:
        errors = list(pool.map(moment_errors, *zip(*product(PUBLISHED_AMSE, CRITERIA, range(seeds)), strict=True)))
    medians = np.median(np.reshape(errors, (6, len(CRITERIA), seeds, -1, 4)), axis=2)
    final, published = medians[:, :, -1], np.array(list(PUBLISHED_AMSE.values()))
    for column, moment in enumerate(MOMENTS):
        rows = ([name, *final[row, :, column], published[row, column]] for row, name in enumerate(PUBLISHED_AMSE))
        print_table([f"Error of the {moment} (%)", *CRITERIA, "amse, as published"], rows)
    ratios = gmean(final / published[:, None], axis=2)
    rows = [[name, *ratio] for name, ratio in zip([*PUBLISHED_AMSE, "All"], [*ratios, gmean(ratios)], strict=True)]
    print_table(["Over the published amse", *CRITERIA], rows)
    plot(medians)
