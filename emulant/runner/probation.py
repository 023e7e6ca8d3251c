"""Watches a solver's first runs for a fault in its set-up, before that spends the budget."""

import threading
from dataclasses import asdict

from emulant.client import Study
from emulant.errors import StudyFailing
from emulant.runner.workspace import Workspace, records, remove, write
from emulant.values import Run

_FIRST_RUNS = 5


class Probation:
    def __init__(self, study: Study, workspace: Workspace) -> None:
        self._study, self._workspace, self._lock = study, workspace, threading.Lock()
        self._has_worked, self._completed = False, 0
        self._failures: list[tuple[Run, str]] = []
        self._to_repeat = [Run.from_json(run) for _, run in records(workspace.to_repeat) if run]
        self._repeated = {run.id for run in self._to_repeat}
        self._unseen = {output["name"] for output in study.definition["outputs"]} if self._has_never_worked() else set()

    def next_repeat(self) -> Run | None:
        """A run that failed while the set-up was wrong."""
        with self._lock:
            while self._to_repeat:
                if remove(self._workspace.to_repeat, (run := self._to_repeat.pop()).id):
                    return run
        return None

    def note_result(self, run: Run, missing: list[str], causes: list[str]) -> None:
        """In a new study, an output that is never there has a wrong name or rule."""
        with self._lock:
            self._has_worked, self._completed = True, self._completed + 1
            self._unseen &= set(missing)
            if self._unseen and self._completed == _FIRST_RUNS:
                cause = "; ".join(causes) or "it was absent, not finite or out of bounds"
                raise StudyFailing(
                    f"none of the first {_FIRST_RUNS} runs gave {min(self._unseen)!r}. In "
                    f"{self._workspace.run_folder(run)}: {cause}\nMend that, or just start again to go on."
                )

    def note_failure(self, run: Run, cause: str) -> None:
        self._failures.append((run, cause))
        # Repeated points may really fail, and must not stop the study for ever.
        if sum(failed.id not in self._repeated for failed, _ in self._failures) >= _FIRST_RUNS:
            self.require_success()

    def require_success(self) -> None:
        if self._failures and self._has_never_worked():
            run, cause = self._failures[-1]
            raise StudyFailing(
                f"the solver has failed in all its {len(self._failures)} runs. In {self._workspace.run_folder(run)}, "
                f"{cause}\nMend that and start again: those runs will be repeated."
            )

    def leave_repeats(self) -> None:
        for run, _ in [] if self._has_worked else self._failures:
            write(self._workspace.to_repeat, run.id, asdict(run))

    def _has_never_worked(self) -> bool:
        """Here or in another runner."""
        self._has_worked = self._has_worked or self._study.counts().completed > 0
        return not self._has_worked
