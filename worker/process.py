"""The inside of one process of the embedded pool."""

import multiprocessing
import os
import signal
import threading
from functools import cache

import numpy as np

from core.analysis.moments import moments
from core.inputs.marginals import Uniform
from core.inputs.space import InputSpace
from core.pce.spec import PceSpec
from core.surrogate.kinds import AutoSurrogate
from core.surrogate.output import OutputModel
from service.store.database import Database
from service.store.jobs import JobRef
from worker.jobs import run_job


def start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the server decides
    threading.Thread(target=_die_with_parent, daemon=True).start()


def warm_up() -> None:
    """Compile or load the inner loops before the first job needs them."""
    space = InputSpace((Uniform(name="x", distribution="uniform", lower=0, upper=1),))
    z = np.linspace(-1, 1, 6)[:, None]
    for spec in (AutoSurrogate(kind="auto"), PceSpec(kind="pce", degree=2)):
        moments(OutputModel.fit(spec, space, z, np.sin(z[:, 0]), seed=0), seed=0)


def run(database_url: str, job: JobRef) -> bool:
    # A running call cannot be cancelled from outside, so past its deadline the process ends itself.
    return run_job(_database(database_url), job, on_deadline=lambda: os._exit(1))


@cache
def _database(url: str) -> Database:
    return Database(url, holds_runs=False)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
