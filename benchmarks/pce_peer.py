"""`pce` against OpenTURNS' LARS: the accuracy of each one's own search, on the same runs."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openturns as ot
from scipy.stats import gmean

from benchmarks.cases import Case, reference_cases
from benchmarks.harness import latin_hypercube, print_table, relative_mse, sobol_points, timed
from benchmarks.peers import adaptive_lars
from core.arrays import Array
from core.pce.spec import PceSpec
from core.surrogate.output import OutputModel


def sample(case: Case, seed: int, log2_test: int) -> tuple[Array, Array, Array, Array]:
    x, test = latin_hypercube(case.space, case.budget, seed), sobol_points(case.space, log2_test)
    return case.space.standardise(x), case.function(x.T), case.space.standardise(test), case.function(test.T)


def accuracy(cases: dict[str, Case], seeds: int) -> Iterator[list[Any]]:
    gains = []
    for name, case in cases.items():
        space, rows = case.space, []
        for seed in range(seeds):
            z, y, test, true = sample(case, seed, 13)
            seconds, model = timed(OutputModel.fit, PceSpec(kind="pce"), space, z, y, seed)
            errors = (
                relative_mse(np.ravel(found), true) for found in (model.mean(test), adaptive_lars(space, z, y)(test))
            )
            rows.append([*errors, seconds])
        ours, theirs, seconds = np.median(rows, axis=0)
        gains.append(min(theirs / ours, 1000.0))
        yield [name, ours, theirs, gains[-1], seconds]
    yield ["Geometric mean", "", "", gmean(gains), ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with oakley_ohagan.json")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    ot.TBB.Disable()
    cases = reference_cases(arguments.data)
    headings = ["Defaults", "emulant's error", "OpenTURNS' error", "Gain, capped at 1,000", "emulant's fit (s)"]
    print_table(headings, accuracy(cases, arguments.seeds))
