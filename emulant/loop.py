"""Drives a Python simulator through a study."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from emulant.errors import EmulantError, StudyFailing
from emulant.values import Run

if TYPE_CHECKING:
    from emulant.client import Study

Simulator = Callable[[dict[str, float]], Any]

_LONGEST_PAUSE = 5.0

log = logging.getLogger("emulant")


def run_study(study: "Study", simulator: Simulator, max_runs: int | None, on_run: Callable[[Run], None] | None) -> None:
    if max_runs is None and study.definition["budget"] is None:
        raise ValueError(f"study {study.name!r} has no budget, so it would never end; give max_runs")
    for asked in islice(asked_runs(study, threading.Event()), max_runs):
        run = _tell(study, _simulate(study, simulator, asked))
        if on_run:
            on_run(run)


def asked_runs(study: "Study", ending: threading.Event) -> Iterator[Run]:
    """One at a time, until the study is done or `ending` is set."""
    pause = 0.05
    while not ending.is_set() and not (asked := study.ask()).done:
        if asked.reason == "failing":
            cause = next(reversed(study.runs("failed")), Run("", 0, {})).failed
            raise StudyFailing(f"too many runs failed in a row. Mend the solver, then retry. The last: {cause}")
        if asked.runs:
            yield asked.runs[0]
        else:  # other solvers hold the rest of the budget, and may yet hand it back
            ending.wait(pause := min(1.5 * pause, _LONGEST_PAUSE))


def _simulate(study: "Study", simulator: Simulator, run: Run) -> Run:
    try:
        with _renewing(study, run):
            returned = simulator(dict(run.inputs))
    except Exception as error:
        log.warning("run %d of study %s failed", run.number, study.name, exc_info=True)
        return replace(run, failed=ascii(error)[:1000])
    except BaseException:  # Ctrl-C: hand the point back, unless the server is away and that would take long
        releasing = threading.Thread(target=study.release, args=[run], daemon=True)
        releasing.start()
        releasing.join(timeout=3)
        raise
    only_name = study.definition["outputs"][0]["name"]
    return replace(run, outputs=dict(returned) if isinstance(returned, Mapping) else {only_name: returned})


def _tell(study: "Study", run: Run) -> Run:
    try:
        receipt = study.fail(run, run.failed) if run.failed else study.tell(run, run.outputs)
    except BaseException as error:
        error.add_note(f"This result may not be stored. Tell it with its id, or it is lost: {run}")
        raise
    return replace(run, status=receipt["status"])


@contextmanager
def _renewing(study: "Study", run: Run) -> Iterator[None]:
    finished = threading.Event()

    def keep_renewing() -> None:
        while not finished.wait(study.definition["lease_seconds"] / 3):
            with suppress(EmulantError):  # a late result is stored all the same
                study.renew(run)

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
