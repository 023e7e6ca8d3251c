"""`pce` against OpenTURNS' LARS: accuracy of the defaults on the same runs, and speed on the same basis."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openturns as ot
from scipy.stats import gmean, zscore

from benchmarks.cases import Case, reference_cases
from benchmarks.harness import latin_hypercube, print_table, relative_mse, sobol_points, timed
from benchmarks.peers import adaptive_lars, openturns_lars
from core.arrays import Array
from core.pce.basis import Basis
from core.pce.recipes import Candidates, Variant
from core.pce.spec import PceSpec
from core.pce.terms import hyperbolic_terms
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


def speed(case: Case, degree: int) -> list[Any]:
    space, (z, y, test, true) = case.space, sample(case, 0, 15)
    y, true = zscore(y), (true - y.mean()) / y.std()

    def fit() -> tuple[Any, Array]:
        candidates = Candidates(space, hyperbolic_terms(space.dimension, degree, 1, 10**5), z, y[None])
        selection, coefficients = candidates.fit(Variant("lars"), 0)
        return candidates.terms[selection.terms], coefficients

    fit()  # loads the compiled loops
    (our_fit, expansion), (their_fit, peer) = timed(fit), timed(openturns_lars, space, z, y, degree, 1)
    our_predict, ours = timed(Basis.of(space).weighted_sum, *expansion, test)
    their_predict, theirs = timed(peer.getMetaModel(), ot.Sample(test))
    return [
        their_fit / our_fit,
        their_predict / our_predict,
        relative_mse(ours, true),
        relative_mse(np.ravel(theirs), true),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with oakley_ohagan.json")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    ot.TBB.Disable()
    cases = reference_cases(arguments.data)
    bases = {"P2": 10, "ishigami": 14, "borehole": 4, "oakley": 3, "high54": 2}
    rows = ([f"{name}, degree {degree}", *speed(cases[name], degree)] for name, degree in bases.items())
    print_table(
        ["Same basis", "Fit, times faster", "Predict, times faster", "emulant's error", "OpenTURNS' error"], rows
    )
    headings = ["Defaults", "emulant's error", "OpenTURNS' error", "Gain, capped at 1,000", "emulant's fit (s)"]
    print_table(headings, accuracy(cases, arguments.seeds))
