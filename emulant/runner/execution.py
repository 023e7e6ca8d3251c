"""One run of a solver: its folder, its logs, its time limit and its result."""

import json
import math
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from emulant.errors import SetupError
from emulant.runner.workspace import HEARTBEAT_SECONDS, Workspace
from emulant.solvers.solver import NOT_NOW, STDERR, STDOUT, RunFailed, Setting, Solver
from emulant.values import Json, Run

_LOG_TAIL_BYTES = 1200
_GRACE_SECONDS = 2.0


def execute(
    solver: Solver, setting: Setting, workspace: Workspace, run: Run, stopped: Callable[[], bool]
) -> Json | None:
    """The entry to tell, or None if the run was `stopped`. Raises SetupError if its point is not to blame."""
    folder = workspace.run_folder(run)
    shutil.rmtree(folder, ignore_errors=True)  # of a failed run that is repeated
    folder.mkdir(parents=True)
    solver.copy_files(setting, folder)
    launch = solver.prepare(setting, run, folder)
    (folder / "inputs.json").write_text(json.dumps(launch.inputs))
    status = _wait(_start(launch.command, setting, folder), solver.timeout, stopped, lambda: workspace.beat(run))
    if status in (-signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGTERM):
        time.sleep(0 if stopped() else _GRACE_SECONDS / 2)  # a scheduler signals a job's processes one by one
    if status != 0 and stopped():
        return None
    if status == NOT_NOW:
        raise SetupError(f"the solver cannot run now (exit status {NOT_NOW}), and its run is not spent{_tail(folder)}")
    entry = {"id": run.id, "inputs": launch.inputs}
    try:
        if status != 0:
            raise RunFailed(_cause(status, solver.timeout))
        outputs, lacking = solver.read(setting, folder)
        if not any(map(_is_given, outputs.values())):
            raise RunFailed("; ".join(lacking[:5]) or "no output has a finite value")
    except RunFailed as error:
        return entry | {"failed": f"{str(error)[:700]}{_tail(folder)}"}
    return entry | {"outputs": outputs, "lacking": lacking}


def _start(command: list[str], setting: Setting, folder: Path) -> subprocess.Popen[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in ("EMULANT_TOKEN", "PYTHONSAFEPATH")}
    environment |= {"PATH": f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{setting.home}", "LC_NUMERIC": "C"}
    with (folder / STDOUT).open("wb") as stdout, (folder / STDERR).open("wb") as stderr:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        try:
            # In a session of its own it gets no Ctrl-C, which would look like a crash.
            return subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
        except OSError as error:
            raise SetupError(f"{command[0]} cannot start: {error.strerror}. A script needs a #! line") from error


def _wait(
    process: subprocess.Popen[bytes], seconds: float, stopped: Callable[[], bool], beat: Callable[[], None]
) -> int | None:
    """Its exit status, or None if it was cut short. Nothing that it started outlives it."""
    deadline, next_beat = time.monotonic() + seconds, 0.0
    while process.poll() is None and not stopped() and time.monotonic() < deadline:
        if time.monotonic() > next_beat:
            beat()
            next_beat = time.monotonic() + HEARTBEAT_SECONDS
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    status = process.poll()
    if status is None:
        with suppress(psutil.Error):
            family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
            for end in (psutil.Process.terminate, psutil.Process.kill):
                for member in family:
                    with suppress(psutil.Error):
                        end(member)
                family = psutil.wait_procs(family, _GRACE_SECONDS)[1]
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return status


def _cause(status: int | None, timeout: float) -> str:
    if status is None:
        return f"the solver ran past its timeout of {timeout:g} seconds"
    if status < 0:
        return f"the solver ended on signal {-status} ({signal.strsignal(-status)})"
    return f"the solver ended with exit status {status}"


def _tail(folder: Path) -> str:
    """The end of the solver's complaints, or else of what it printed."""
    for name in (STDERR, STDOUT):
        with suppress(OSError), (folder / name).open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            if text := log.read().decode(errors="replace").replace("\0", "").strip():
                return f"\n{name} ends:\n{text}"
    return ""


def _is_given(value: Any) -> bool:
    """Anything odd counts, so that the server names it."""
    if isinstance(value, list):
        return all(map(_is_given, value))
    return value is not None and (not isinstance(value, float) or math.isfinite(value))
