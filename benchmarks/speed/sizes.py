"""The size targets, and ten times the usual size in each direction. Each server process is capped at 2 GB."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import psutil

from benchmarks.harness import timed
from benchmarks.speed.bench import BSVR, SPACE_FILLING, Bench, bench, case, columns, design, entries, error_of
from benchmarks.speed.interfaces import write_table
from benchmarks.stack import wait_until
from emulant import Client

HEADINGS = ["Size", "Seconds", "Peak (MB)", "Outcome"]
MEMORY_CAP = 2 * 2**30


def table(on: Bench, inputs: int, runs: int) -> tuple[float, str]:
    of = case(inputs, runs)
    x, y = design(of)
    study = on.client.create_study(inputs=of.inputs, outputs=["y"])
    path = write_table(on.folder / "runs.csv", columns(x) | {"y": y})
    seconds, _ = timed(lambda: (study.import_table(path), study.moments()))
    return seconds, f"error {error_of(study, of):.2g}, reported as {study.model()['y']['relative_mse']:.2g}"


def outputs(on: Bench, count: int, is_field: bool) -> tuple[float, str]:
    of = case(6, 100)
    x, y = design(of)
    values = np.sin(np.outer(y, np.linspace(0.2, 1.5, count)))
    told = {"y": values} if is_field else {f"y{number}": column for number, column in enumerate(values.T)}
    declared = [{"name": name, "size": count if is_field else None} for name in told]
    study = on.client.create_study(inputs=of.inputs, outputs=declared)
    return timed(lambda: (study.tell_many(entries(x, **told)), study.moments()))[0], ""


def solvers(on: Bench, count: int) -> tuple[float, str]:
    of = case(6, 5 * count if count < 100 else 2 * count)
    name = on.client.create_study(inputs=of.inputs, outputs=["y"], budget=of.budget).name

    def solve(_: int) -> None:
        with Client(on.server.url) as client:
            study = client.study(name)
            while asked := study.ask(wait=300).runs:
                time.sleep(1)
                study.tell(asked[0], {"y": float(of.function(np.array(list(asked[0].inputs.values()))))})

    with ThreadPoolExecutor(count) as pool:
        seconds, _ = timed(lambda: list(pool.map(solve, range(count))))
    return seconds, f"{on.client.study(name).counts().completed} runs of 1 s each"


def studies(on: Bench, count: int) -> tuple[float, str]:
    inputs = case(6, 0).inputs
    seconds, _ = timed(
        lambda: [on.client.create_study(inputs=inputs, outputs=["y"], budget=n + 1) for n in range(count)]
    )
    listing, found = timed(on.client.studies)
    return seconds, f"listed in {listing:.2g} s; then an ask takes {1000 * timed(found[0].ask)[0]:.0f} ms"


def during_a_fit(on: Bench) -> tuple[float, str]:
    of = case(6, 0)
    quick = on.client.create_study(inputs=of.inputs, outputs=["y"], **SPACE_FILLING)

    def latencies() -> str:
        tells = [timed(quick.tell, run, {"y": 1})[0] for run in quick.ask(200).runs]
        probes = [timed(on.client._transport.call, "GET", "/health")[0] for _ in range(200)]
        return f"tell {1000 * np.median(tells):.1f} ms and /health {1000 * np.median(probes):.1f} ms"

    idle, slow = latencies(), on.told(case(20, 2000), **BSVR)
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(timed, slow.model)
        time.sleep(1)
        busy = latencies()
        assert not fitting.done()
    return fitting.result()[0], f"{busy}; when idle, {idle}"


def idle(on: Bench) -> tuple[float, str]:
    seconds, _ = timed(wait_until, lambda: len(on.processes()) <= 3)
    true, summed = (sum(getattr(p.memory_full_info(), kind) for p in on.processes()) / 2**20 for kind in ("pss", "rss"))
    return seconds, f"once its workers have ended, {true:.0f} MB; {summed:.0f} MB if shared pages count in each process"


TRIALS: dict[str, Callable[[Bench], tuple[float, str]]] = {
    "An idle server": idle,
    "During a long fit": during_a_fit,
    **{
        f"{runs:,} runs of {d} inputs": partial(table, inputs=d, runs=runs)
        for d, runs in [(10, 200), (20, 2000), (20, 20_000), (100, 400)]
    },
    **{f"{count} outputs": partial(outputs, count=count, is_field=False) for count in (10, 100)},
    **{f"A field of {count:,}": partial(outputs, count=count, is_field=True) for count in (1000, 10_000, 100_000)},
    **{f"{count} solvers": partial(solvers, count=count) for count in (64, 640)},
    **{f"{count:,} studies": partial(studies, count=count) for count in (1000, 10_000)},
}


def rows(options: Namespace) -> Iterator[list[Any]]:
    for name, trial in TRIALS.items():
        if options.only in name:
            with bench() as on:
                for process in on.processes():
                    process.rlimit(psutil.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
                seconds, outcome = trial(on)
                yield [name, seconds, on.peak(), outcome]
