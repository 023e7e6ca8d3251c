"""32 solvers work while parts of the service are killed. No acknowledged result may be lost or doubled."""

import argparse
import math
import os
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice

import psutil

from benchmarks.stack import Postgres, Process, Server, Stack
from emulant import Client, Run

SOLVERS, STUDIES, BUDGET = 32, 4, 100
INPUTS = [{"name": name, "distribution": "uniform", "lower": 0, "upper": 1} for name in "ab"]

Faults = dict[str, Callable[[], None]]


def simulate(inputs: dict[str, float]) -> float:
    return math.sin(5 * inputs["a"]) + inputs["b"]


def restart(part: Process | Postgres, outage: float = 0) -> None:
    assert isinstance(part, Postgres) or part.process.poll() is None, "a process ended by itself"
    part.kill()
    time.sleep(outage)
    part.start()


def kill_job_processes(parent: Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in parent.job_processes():
            child.kill()


def production_faults(stack: Stack) -> Faults:
    return {
        "API killed": lambda: restart(random.choice(stack.apis)),
        "Redis emptied": stack.redis.empty,
        "worker killed": lambda: restart(random.choice(stack.workers)),
        "PostgreSQL crashed": lambda: restart(stack.postgres, 0.5),
        "job processes killed": lambda: kill_job_processes(random.choice(stack.workers)),
        "Redis stopped": lambda: restart(stack.redis, 1),
    }


def embedded_faults(server: Server) -> Faults:
    return {"server killed": lambda: restart(server), "job processes killed": lambda: kill_job_processes(server)}


def solve(url: str, lane: int, faults_over: threading.Event) -> dict[str, list[Run]]:
    """Work through this lane's studies until one ends after the faults. Gives the acknowledged runs."""
    acknowledged: dict[str, list[Run]] = {}
    with Client(url, retry_seconds=300) as client:
        client.studies()
        while not (acknowledged and faults_over.is_set()):
            study = client.create_study(
                f"lane{lane}-{len(acknowledged)}",
                inputs=INPUTS,
                outputs=["y"],
                budget=BUDGET,
                surrogate={"kind": "bsvr"},
            )
            runs = acknowledged[study.name] = []
            while not (asked := study.ask(wait=5)).done:
                time.sleep(random.uniform(0, 0.3))
                for run in asked.runs:
                    study.tell(run, {"y": simulate(run.inputs)})
                    runs.append(run)
    return acknowledged


def run_trial(urls: list[str], faults: Faults, count: int) -> Counter[str]:
    """The tally of faults, studies and runs. Raises AssertionError at the first broken promise."""
    faults_over, tally = threading.Event(), Counter[str]()
    with ThreadPoolExecutor(SOLVERS) as pool:
        solvers = [pool.submit(solve, urls[i // STUDIES % len(urls)], i % STUDIES, faults_over) for i in range(SOLVERS)]
        try:
            time.sleep(2)
            for name, fault in islice(cycle(faults.items()), count):
                time.sleep(random.uniform(0.2, 1.5))
                fault()
                tally[name] += 1
        finally:
            faults_over.set()
        by_solver = [solver.result() for solver in solvers]

    with Client(urls[0]) as client:
        for study in client.studies():
            told, stored = [run for runs in by_solver for run in runs.get(study.name, [])], study.runs()
            assert sorted(run.id for run in told) == sorted(run.id for run in stored), "a run was lost or doubled"
            assert all(run.outputs == {"y": simulate(run.inputs)} for run in stored), "a result was changed"
            assert len({tuple(run.inputs.values()) for run in told}) == len(told), "a point was issued twice"
            assert len(stored) == BUDGET, "the study did not finish"
            assert abs(study.moments()["y"].mean.value - ((1 - math.cos(5)) / 5 + 0.5)) < 1e-3
            tally.update(studies=1, runs=len(stored))
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layout", choices=["production", "embedded"])
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--log", type=argparse.FileType("a"), default=os.devnull, help="file for the processes' logs")
    arguments = parser.parse_args()
    with ExitStack() as running:
        if arguments.layout == "production":
            postgres = Postgres()
            running.callback(postgres.stop)
            stack = Stack(postgres, apis=2, workers=2, log=arguments.log)
            running.callback(stack.stop)
            urls, faults = [api.url for api in stack.apis], production_faults(stack)
        else:
            server = Server("--data", running.enter_context(tempfile.TemporaryDirectory()), log=arguments.log)
            running.callback(server.stop)
            urls, faults = [server.url], embedded_faults(server)
        print("Every promise held:", dict(run_trial(urls, faults, arguments.faults)))
