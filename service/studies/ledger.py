"""Enters results into runs, and stores all of them or none."""

import numpy as np
from sqlalchemy import Connection

from core.arrays import Array
from service.errors import Conflict, Fault
from service.schemas.definition import Definition
from service.store import jobs, runs, studies
from service.store.jobs import JobRef
from service.store.runs import Run
from service.store.studies import Study
from service.studies.values import require_room

MOST_FAULTS = 1000


class Ledger:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._new: dict[str, Run] = {}
        self._changed: dict[str, Run] = {}
        self._number, self._arrival, self._streak = study.last_number, study.last_arrival, study.failure_streak
        self.conflicts: list[Fault] = []

    def new_run(self, inputs: Array, run_id: str | None = None) -> Run:
        """It keeps a given id where that is free."""
        self._number += 1
        run = Run.new(self._study, self._number, inputs)
        run.id = run_id if run_id and run_id not in self._new else run.id
        self._new[run.id] = run
        return run

    def enter(self, field: str, run: Run, inputs: Array, outputs: Array, failure: str | None, asked: bool) -> bool:
        """Whether it changed the run. Only `asked` runs show whether the solver keeps failing."""
        definition, before = self._study.definition, run.status
        if run.id not in self._new and (clashes := _conflicts(field, run, inputs, outputs, definition)):
            self.conflicts += clashes[: MOST_FAULTS - len(self.conflicts)]
            return False
        changed = _merge(run, inputs, outputs, failure, definition)
        if changed and run.id not in self._new:
            self._changed[run.id] = run
        if run.status != before:
            run.arrival = self._arrival = self._arrival + 1
            if asked:
                self._streak = self._streak + 1 if run.status == "failed" else 0
        return changed

    def store(self, tx: Connection) -> JobRef | None:
        """Gives the job to wake after the commit."""
        study = self._study
        if self.conflicts:
            raise Conflict.listing("result_conflict", self.conflicts)
        if not (self._new or self._changed):
            return None
        if self._new:
            require_room(study.definition, self._number)
        runs.update(tx, study, self._changed.values())
        runs.insert(tx, study, self._new.values())
        streak = study.failure_streak if study.failing else self._streak  # only a retry ends it
        counters = {"last_number": self._number, "last_arrival": self._arrival, "failure_streak": streak}
        studies.update(tx, study, version=study.version + 1, **counters)
        return jobs.want(tx, study, jobs.PROPOSE) if study.demand else None


def _conflicts(field: str, run: Run, inputs: Array, outputs: Array, definition: Definition) -> list[Fault]:
    held = definition.has_value(run.outputs)
    if not held.any():
        return []
    differs = np.repeat(held, [output.size or 1 for output in definition.outputs]) & (outputs != run.outputs)
    clashes = [
        ("inputs", definition.input_names[i], run.inputs[i], inputs[i]) for i in np.flatnonzero(inputs != run.inputs)
    ]
    for i in np.flatnonzero(differs & ~np.isnan(outputs))[:5]:
        clashes.append(("outputs", definition.column_names()[i], run.outputs[i], outputs[i]))
    remedy = f"to correct it, DELETE /runs/{run.id} and tell the run by its inputs"
    return [
        Fault(f"{field}.{part}", f"{name!r} is stored as {float(old)!r}, not {float(told)!r}; {remedy}")
        for part, name, old, told in clashes
    ]


def _merge(run: Run, inputs: Array, outputs: Array, failure: str | None, definition: Definition) -> bool:
    """Add a result to a run, and say whether that changed it. Nothing that was told is ever taken away."""
    before = (run.status, run.inputs.tobytes(), run.outputs.tobytes())
    run.inputs, run.outputs = inputs, np.where(np.isnan(outputs), run.outputs, outputs)
    has_result = definition.has_value(run.outputs).any()
    if run.status != "withdrawn":
        run.status = "completed" if has_result else "failed"
    run.failure = None if has_result else run.failure or failure or "no output has a usable value"
    run.lease_until = None
    return before != (run.status, run.inputs.tobytes(), run.outputs.tobytes())
