"""Brings the server up to date with a workspace: its results, and which runs are still at work."""

from collections.abc import Callable
from contextlib import suppress

from emulant.client import Study
from emulant.errors import Refused
from emulant.runner.workspace import Workspace, path_of, records, remove, write
from emulant.values import Json

_ABOUT_THE_RESULT = {"invalid_request", "malformed_json", "result_conflict", "request_id_reused", "too_large"}
"""Any other refusal, as of a revoked token, is no fault of the result, which stays in the outbox."""


class Courier:
    def __init__(self, study: Study, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._study, self._workspace, self._say = study, workspace, say

    def deliver(self, run_id: str, entry: Json) -> Json | None:
        """The server's word on the result, or None if it was set aside."""
        receipt, told = None, {key: value for key, value in entry.items() if key not in ("lacking", "refusal")}
        try:
            receipt = self._tell(run_id, told)
        except Refused as refusal:
            if refusal.code not in _ABOUT_THE_RESULT:
                raise
            self._set_aside(run_id, entry, refusal)
        remove(self._workspace.outbox, run_id)
        remove(self._workspace.running, run_id)
        return receipt

    def catch_up(self) -> None:
        """Tell what was left untold, and hand back the runs that nobody works on any more."""
        abandoned = [run_id for run_id, at_work in self._workspace.claims() if not at_work]
        for run_id, entry in records(self._workspace.outbox):  # after the claims: a run may end in between
            self.deliver(run_id, entry)
        for run_id in abandoned:
            if path_of(self._workspace.running, run_id).exists():
                self._if_known(self._study.release, run_id)
                remove(self._workspace.running, run_id)

    def renew(self) -> None:
        for run_id, at_work in self._workspace.claims():
            if at_work:
                self._if_known(self._study.renew, run_id)

    def _tell(self, run_id: str, told: Json) -> Json:
        try:
            return self._study.tell_many([told])[0]
        except Refused as refusal:
            if refusal.code != "run_not_found":
                raise
        # The study was created again, or restored from an older backup.
        return self._study.tell_many([told | {"id": None}], request_id=f"run-{run_id}")[0]

    def _set_aside(self, run_id: str, entry: Json, refusal: Refused) -> None:
        with suppress(FileNotFoundError):
            if not entry:  # damaged, and so kept as it is
                self._workspace.refused.mkdir(exist_ok=True)
                path_of(self._workspace.outbox, run_id).replace(path_of(self._workspace.refused, run_id))
            else:
                write(self._workspace.refused, run_id, entry | {"refusal": refusal.detail})
        self._say(f"The server refused a result: {refusal}. It is kept in {path_of(self._workspace.refused, run_id)}")
        # Else the run would hold its share of the budget until its lease ends. A stored result is not touched.
        self._if_known(lambda run: self._study.fail(run, f"its result was refused: {refusal}"), run_id)

    @staticmethod
    def _if_known(call: Callable[[str], object], run_id: str) -> None:
        try:
            call(run_id)
        except Refused as refusal:
            if refusal.code != "run_not_found":
                raise
