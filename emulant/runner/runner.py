"""Keeps some slots busy with a study's runs until it is done."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from emulant.client import Study
from emulant.errors import EmulantError, StudyFailing
from emulant.loop import asked_runs
from emulant.runner.courier import Courier
from emulant.runner.slot import Slot
from emulant.runner.workspace import Workspace, records, remove, write
from emulant.values import Json, Run

FIRST_FAILURES = 5
"""A solver that fails this often before it has ever worked is taken to be set up wrongly."""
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
        self._lock, self._ending = threading.Lock(), threading.Event()
        self._started, self._fresh_failures, self._has_worked = 0, 0, False
        self._unseen: set[str] = set()
        self._completed = 0
        self._repeats: list[Run] = []
        self._failures: list[tuple[Run, str]] = []
        self._said: set[str] = set()
        self._threads = [threading.Thread(target=self._work_guarded, args=[slot], daemon=True) for slot in slots]
        self.error: Exception | None = None

    def start(self) -> None:
        self._courier.catch_up()
        if self._has_never_worked():
            self._unseen = {output["name"] for output in self._plan.study.definition["outputs"]}
        self._repeats = [Run.from_json(run) for _, run in records(self._plan.workspace.to_repeat) if run]
        for thread in (*self._threads, threading.Thread(target=self._keep_up, daemon=True)):
            thread.start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended. After an error it starts no run, and finishes those in hand."""
        for thread in self._threads:
            if thread.is_alive():
                thread.join(seconds)
                return False
        if self.error is None and self._failures and self._has_never_worked():
            self.error = self._never_worked()
        return True

    def stop(self) -> None:
        """Cuts the runs in hand short. Their claims stay, for a courier to release."""
        self._ending.set()
        for slot in self._slots:
            slot.stop()
        for slot in self._slots:
            slot.join()
        for run, _ in [] if self._has_worked else self._failures:
            write(self._plan.workspace.to_repeat, run.id, asdict(run))

    def _work_guarded(self, slot: Slot) -> None:
        try:
            self._work(slot)
        except Exception as error:
            self.error = self.error or error
            self._ending.set()

    def _work(self, slot: Slot) -> None:
        asked = asked_runs(self._plan.study, self._ending)
        while not self._ending.is_set() and self._may_start():
            repeat = self._next_repeat()
            if (run := repeat or next(asked, None)) is None:
                return
            whole = {name: round(run.inputs[name]) for name in self._plan.whole_inputs}
            if (entry := slot.run(replace(run, inputs=run.inputs | whole))) is None:
                if self._ending.wait(1):
                    return
                raise EmulantError("the process that ran the solver was ended from outside")
            self._note(run, entry, self._courier.deliver(run.id, entry), is_repeat=repeat is not None)

    def _may_start(self) -> bool:
        with self._lock:
            self._started += 1
            return self._plan.max_runs is None or self._started <= self._plan.max_runs

    def _next_repeat(self) -> Run | None:
        with self._lock:
            while self._repeats:
                if remove(self._plan.workspace.to_repeat, (run := self._repeats.pop()).id):
                    return run
        return None

    def _note(self, run: Run, entry: Json, receipt: Json | None, is_repeat: bool) -> None:
        for lack in set(entry.get("lacking", [])) - self._said:
            self._said.add(lack)
            self._say(f"Run {run.number} lacks {lack}")
        if receipt and receipt["status"] == "completed":
            self._has_worked = True
            return self._require_every_output(run, entry, receipt["missing"])
        cause = entry.get("failed") or ("its outputs are out of bounds" if receipt else "its result was refused")
        self._say(f"Run {run.number} failed: {cause.splitlines()[0]}")
        with self._lock:
            self._failures.append((run, cause))
            self._fresh_failures += not is_repeat  # those points may really fail, and must not stop it for ever
        if self._fresh_failures >= FIRST_FAILURES and self._has_never_worked():
            raise self._never_worked()
        return None

    def _require_every_output(self, run: Run, entry: Json, missing: list[str]) -> None:
        """In a new study, an output that is never there has a wrong name or rule."""
        with self._lock:
            self._unseen &= set(missing)
            self._completed += 1
            if self._unseen and self._completed == FIRST_FAILURES:
                cause = "; ".join(entry.get("lacking", [])) or "it was absent, not finite or out of bounds"
                raise StudyFailing(
                    f"none of the first {FIRST_FAILURES} runs gave {min(self._unseen)!r}. In "
                    f"{self._plan.workspace.run_folder(run)}: {cause}\nMend that, or just start again to go on."
                )

    def _has_never_worked(self) -> bool:
        """Here or in another runner."""
        self._has_worked = self._has_worked or self._plan.study.counts().completed > 0
        return not self._has_worked

    def _never_worked(self) -> StudyFailing:
        run, cause = self._failures[-1]
        return StudyFailing(
            f"the solver has failed in all its {len(self._failures)} runs. In {self._plan.workspace.run_folder(run)}, "
            f"{cause}\nMend that and start again: those runs will be repeated."
        )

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
