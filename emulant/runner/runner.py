"""Keeps some slots busy with a study's runs until it is done."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from emulant.client import Study
from emulant.errors import EmulantError
from emulant.loop import asked_runs
from emulant.runner.courier import Courier
from emulant.runner.probation import Probation
from emulant.runner.slot import Slot
from emulant.runner.workspace import Workspace
from emulant.values import Json, Run

_CATCH_UP_SECONDS = 2.0


@dataclass(frozen=True)
class Plan:
    study: Study
    workspace: Workspace
    whole_inputs: set[str]
    max_runs: int | None


class Runner:
    def __init__(self, plan: Plan, slots: list[Slot], say: Callable[[str], None]) -> None:
        self._plan, self._slots, self._say = plan, slots, say
        self._courier = Courier(plan.study, plan.workspace, say)
        self._ending = threading.Event()
        self._probation = Probation(plan.study, plan.workspace)
        self._turns = count(1)
        self._said: set[str] = set()
        self._threads = [threading.Thread(target=self._work_guarded, args=[slot], daemon=True) for slot in slots]
        self._error: Exception | None = None

    def start(self) -> None:
        self._courier.catch_up()
        for thread in (*self._threads, threading.Thread(target=self._keep_up, daemon=True)):
            thread.start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended. After an error it starts no run, and finishes those in hand."""
        for thread in self._threads:
            if thread.is_alive():
                thread.join(seconds)
                return False
        return True

    def check(self) -> None:
        """Raises what ended it early, if anything did."""
        if self._error:
            raise self._error
        self._probation.require_success()

    def stop(self) -> None:
        """Cuts the runs in hand short. Their claims stay, for a courier to release."""
        self._ending.set()
        for slot in self._slots:
            slot.stop()
        for slot in self._slots:
            slot.join()
        self._probation.leave_repeats()

    def _work_guarded(self, slot: Slot) -> None:
        try:
            self._work(slot)
        except Exception as error:
            self._error = self._error or error
            self._ending.set()

    def _work(self, slot: Slot) -> None:
        asked = asked_runs(self._plan.study, self._ending)
        while not self._ending.is_set() and (self._plan.max_runs is None or next(self._turns) <= self._plan.max_runs):
            if (run := self._probation.next_repeat() or next(asked, None)) is None:
                return
            whole = {name: round(run.inputs[name]) for name in self._plan.whole_inputs}
            if (entry := slot.run(replace(run, inputs=run.inputs | whole))) is None:
                if self._ending.wait(1):
                    return
                raise EmulantError("the process that ran the solver was ended from outside")
            self._note(run, entry, self._courier.deliver(run.id, entry))

    def _note(self, run: Run, entry: Json, receipt: Json | None) -> None:
        for lack in set(entry.get("lacking", [])) - self._said:
            self._said.add(lack)
            self._say(f"Run {run.number} lacks {lack}")
        if receipt and receipt["status"] == "completed":
            self._probation.note_result(run, receipt["missing"], entry.get("lacking", []))
            return
        unusable = "its outputs are out of bounds or sentinels" if receipt else "its result was refused"
        cause = entry.get("failed") or unusable
        self._say(f"Run {run.number} failed: {cause.splitlines()[0]}")
        self._probation.note_failure(run, cause)

    def _keep_up(self) -> None:
        renewal, renewed = min(self._plan.study.definition["lease_seconds"] / 3, 3600), time.monotonic()
        while not self._ending.wait(min(renewal, _CATCH_UP_SECONDS)):
            try:
                if time.monotonic() - renewed >= renewal:
                    self._courier.renew()
                    renewed = time.monotonic()
                self._courier.catch_up()
            except (EmulantError, OSError):  # the slots' own threads meet the same trouble, and report it
                continue
