"""Rounds of ask and tell a second, and their latency, with solvers that take no time."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks.faults import INPUTS, simulate
from benchmarks.harness import timed
from benchmarks.stack import Postgres, Server, Stack
from emulant import Client

HEADINGS = ["Layout", "Criterion", "Solvers", "Rounds a second", "Ask, median / 99% (ms)", "Tell, median / 99% (ms)"]


def solve(url: str, name: str, seconds: float) -> list[tuple[float, float]]:
    latencies, deadline = [], time.monotonic() + seconds
    with Client(url) as client:
        study = client.study(name)
        while time.monotonic() < deadline:
            asking, asked = timed(study.ask)
            if not asked.runs:
                break
            latencies.append((asking, timed(study.tell, asked.runs[0], {"y": simulate(asked.runs[0].inputs)})[0]))
    return latencies


def measure(layout: str, urls: list[str]) -> Iterator[list[Any]]:
    with Client(urls[0]) as client:
        client.create_study(inputs=INPUTS, outputs=["y"], budget=30).run(simulate)  # until the workers are warm
        for criterion, solvers in [("space_filling", 1), ("space_filling", 32), ("amse", 1), ("amse", 32)]:
            options = {"surrogate": {"kind": "bsvr"}, "sampling": {"criterion": criterion}}
            study = client.create_study(
                inputs=INPUTS, outputs=["y"], budget=400 if criterion == "amse" else None, **options
            )
            start = time.perf_counter()
            with ThreadPoolExecutor(solvers) as pool:
                futures = [pool.submit(solve, urls[i % len(urls)], study.name, 5) for i in range(solvers)]
            latencies = 1000 * np.array([pair for future in futures for pair in future.result()])
            spread = (" / ".join(f"{ms:.0f}" for ms in np.percentile(column, [50, 99])) for column in latencies.T)
            yield [layout, criterion, solvers, round(len(latencies) / (time.perf_counter() - start)), *spread]


def rows(_: Namespace) -> Iterator[list[Any]]:
    with ExitStack() as running:
        server = Server("--data", running.enter_context(tempfile.TemporaryDirectory()), "--log-level", "error")
        running.callback(server.stop)
        yield from measure("embedded", [server.url])
    with ExitStack() as running:
        postgres = Postgres()
        running.callback(postgres.stop)
        stack = Stack(postgres, apis=2, workers=2, EMULANT_LOG_LEVEL="error")
        running.callback(stack.stop)
        yield from measure("2 APIs, 2 workers", [api.url for api in stack.apis])
