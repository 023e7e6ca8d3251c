"""A process that makes one run at a time. If its runner is killed, it still finishes, and keeps the result."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from emulant.errors import SetupError
from emulant.runner.execution import execute
from emulant.runner.workspace import Workspace, write
from emulant.solvers.solver import Setting, Solver
from emulant.values import Json, Run


@contextmanager
def noting_stop_signals() -> Iterator[list[int]]:
    """The list gets each signal that asks to stop. Under nohup, a hangup does not."""
    signals: list[int] = []
    heeded = [signal.SIGINT, signal.SIGTERM] + [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
    before = {number: signal.signal(number, lambda received, _: signals.append(received)) for number in heeded}
    try:
        yield signals
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class Slot:
    def __init__(self, solver: Solver, setting: Setting, workspace: Workspace) -> None:
        # Forked from a server that has loaded this module, many slots start at once and share their memory.
        context = multiprocessing.get_context("forkserver")
        os.environ["PYTHONSAFEPATH"] = "1"  # else a user's core.py in the current folder would hide ours
        context.set_forkserver_preload(["emulant.cli", __name__, type(solver).__module__])
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, solver, setting, workspace))
        self._process.start()
        theirs.close()
        self._workspace = workspace

    def run(self, run: Run) -> Json | None:
        """The entry to tell, which is in the outbox by now, or None if the run was stopped."""
        assert self._process.pid
        self._workspace.claim(run, self._process.pid)
        try:
            self._pipe.send(run)
            answer = self._pipe.recv()
        except (EOFError, OSError):
            return None
        if isinstance(answer, SetupError):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.terminate()

    def join(self) -> None:
        self._process.join()


def _serve(pipe: Connection, solver: Solver, setting: Setting, workspace: Workspace) -> None:
    with noting_stop_signals() as signals, suppress(EOFError, ConnectionError):
        while not signals:
            if not pipe.poll(0.05):
                continue
            run = pipe.recv()
            try:
                if entry := execute(solver, setting, workspace, run, lambda: bool(signals)):
                    write(workspace.outbox, run.id, entry)
                pipe.send(entry)
            except (SetupError, OSError) as error:
                pipe.send(SetupError(str(error)))
