"""The rotor's four moments from 100 + 400 runs over HTTP, against direct sampling of the same simulator."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness import print_table, sample_moments, service, sobol_points, space_of
from emulant import Client
from emulant.values import MOMENTS
from examples.rotor.rotor import INPUTS, MEANS, peak_response


def errors(client: Client, log2_points: int, batch: int) -> Iterator[list[Any]]:
    """In percent. Model and simulator are sampled at the same points, so that the sampling's own error cancels."""
    x = sobol_points(space_of(INPUTS), log2_points)
    true = sample_moments(np.array([peak_response(dict(zip(MEANS, point, strict=True))) for point in x]))
    named = {
        c: {"surrogate": {"kind": "bsvr"}, "sampling": {"criterion": c}} for c in ("mei", "cv_voronoi", "mmse", "amse")
    }
    for label, options in (named | {"defaults": {}}).items():
        study = client.create_study(inputs=INPUTS, outputs=["peak"], budget=500, initial_size=100, **options)
        while not (asked := study.ask(batch, wait=300)).done:
            study.tell_many({"id": run.id, "outputs": {"peak": peak_response(run.inputs)}} for run in asked.runs)
        predicted = np.array(study.predict(dict(zip(MEANS, x.T, strict=True)))["peak"].mean)
        yield [label, *100 * abs(sample_moments(predicted) / true - 1)]
    yield ["amse, as published", 0.141, 0.1922, 0.5524, 1.4485]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log2-points", type=int, default=13)
    parser.add_argument("--batch", type=int, default=1)
    arguments = parser.parse_args()
    with service() as server:
        print_table(["Error (%)", *MOMENTS], errors(server, arguments.log2_points, arguments.batch))
