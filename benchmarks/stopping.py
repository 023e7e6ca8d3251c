"""Whether studies that `stop.tolerance` ends are really within it."""

import argparse
from collections.abc import Iterator
from typing import Any

from benchmarks.accuracy import drive
from benchmarks.cases import Case
from benchmarks.further_cases import DESIGNED_ON, SET_ASIDE
from benchmarks.harness import print_table, sample_moments, service, sobol_points
from emulant import Client
from emulant.problems import PROBLEMS


def trials(client: Client, seeds: int) -> Iterator[list[Any]]:
    cases = {name: Case([p.law] * p.dimension, p.function, p.budget) for name, p in PROBLEMS.items() if p.dimension < 8}
    cases |= {name: case for name, case in (DESIGNED_ON | SET_ASIDE).items() if len(case.laws) < 8}
    stopped = within = 0
    for name, case in cases.items():
        mean, std, *_ = sample_moments(case.function(sobol_points(case.space, 18).T))
        cells = []
        for tolerance in (0.1, 0.02):
            outcomes = []
            for seed in range(seeds):
                study = client.create_study(
                    inputs=case.inputs, outputs=["y"], budget=80, seed=seed, stop={"tolerance": tolerance}
                )
                drive(study, case, 80, batch=2)
                found, runs = study.moments()["y"], study.counts().completed
                error = max(abs(found.mean.value - mean), abs(found.std.value - std)) / std
                outcomes.append("budget" if runs == 80 else f"{runs}{'' if error <= tolerance else ' (outside)'}")
                stopped, within = stopped + (runs < 80), within + (runs < 80 and error <= tolerance)
            cells.append(", ".join(outcomes))
        yield [name, *cells]
    yield [f"Within the tolerance: {within} of {stopped}", "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    with service() as server:
        print_table(["Problem", "Runs to 0.1", "Runs to 0.02"], trials(server, parser.parse_args().seeds))
