"""A whole study over HTTP, against a scikit-learn loop in this process that refits at each run."""

import argparse
import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.harness import latin_hypercube, print_table, relative_mse, service, sobol_points, space_of, timed
from benchmarks.peers import scikit_learn
from core.arrays import Array
from emulant import Client, Study
from emulant.problems import PROBLEMS, Problem


def scikit_learn_loop(problem: Problem, seed: int) -> Callable[[Array], Array]:
    """The same initial size, and the largest variance among 10,000 candidates. It computes no moments."""
    space = space_of(problem.inputs)
    x, pool = latin_hypercube(space, problem.initial_size, seed), latin_hypercube(space, 10_000, seed + 1000)
    centre, spread = pool.mean(axis=0), pool.std(axis=0)
    while True:
        model = scikit_learn((x - centre) / spread, problem.function(x.T))
        if len(x) == problem.budget:
            return lambda points, model=model: model.predict((points - centre) / spread)
        best = model.predict((pool - centre) / spread, return_std=True)[1].argmax()
        x, pool = np.vstack([x, pool[best]]), np.delete(pool, best, axis=0)


def over_http(client: Client, problem: Problem, seed: int, options: dict[str, Any]) -> Study:
    """From creating the study to its moments."""
    study = client.create_study(inputs=problem.inputs, outputs=["y"], budget=problem.budget, seed=seed, **options)
    study.run(problem.simulate)
    return study


def compare(client: Client, names: list[str], seeds: int, options: dict[str, Any]) -> Iterator[list[Any]]:
    for name in names:
        problem, rows = PROBLEMS[name], []
        x = sobol_points(space_of(problem.inputs), 14)
        columns, true = {f"x{i}": column for i, column in enumerate(x.T, 1)}, problem.function(x.T)
        for seed in range(seeds):
            ours, study = timed(over_http, client, problem, seed, options)
            theirs, predict = timed(scikit_learn_loop, problem, seed)
            errors = relative_mse(np.array(study.predict(columns)["y"].mean), true), relative_mse(predict(x), true)
            rows.append([ours, theirs, theirs / ours, *errors])
        yield [name, *np.median(rows, axis=0)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=[f"P{number}" for number in range(1, 7)])
    parser.add_argument("--seeds", type=int, default=3)
    paper = {"surrogate": {"kind": "bsvr"}, "sampling": {"criterion": "amse"}}
    parser.add_argument("--study", type=json.loads, default=paper, help="JSON options of each study")
    arguments = parser.parse_args()
    with service() as server:
        headings = ["Problem", "emulant (s)", "scikit-learn (s)", "Ratio", "emulant's error", "scikit-learn's error"]
        print_table(headings, compare(server, arguments.problems, arguments.seeds, arguments.study))
