"""Drives a Python simulator through a study."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from emulant.errors import EmulantError, StudyFailing
from emulant.values import Run

if TYPE_CHECKING:
    from emulant.client import Study

Simulator = Callable[[dict[str, float]], Any]

_LONGEST_PAUSE = 10.0

log = logging.getLogger("emulant")


def run_study(study: "Study", simulator: Simulator, max_runs: int | None, on_run: Callable[[Run], None] | None) -> None:
    if max_runs is None and study.definition["budget"] is None:
        raise ValueError(f"study {study.name!r} has no budget, so it would never end; give max_runs")
    made, pause = 0, 0.05
    while (max_runs is None or made < max_runs) and not (asked := study.ask()).done:
        if asked.reason == "failing":
            cause = study.runs("failed")[-1].failed
            raise StudyFailing(f"too many runs failed in a row, the last with: {cause}. Mend that, then retry()")
        if not asked.runs:  # other solvers hold the rest of the budget, and may yet hand it back
            time.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
            continue
        run = _tell(study, _simulate(study, simulator, asked.runs[0]))
        made += 1
        if on_run:
            on_run(run)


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
