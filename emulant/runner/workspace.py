"""The folder where runners keep their runs, and every result until the server has it. Many may share one."""

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from emulant.values import Json, Run

HEARTBEAT_SECONDS = 10.0
_SILENCE_SECONDS = 600.0
"""After this long without a heartbeat, the machine that held a run is taken to be gone."""


@dataclass(frozen=True)
class Workspace:
    """Each of its records is a file named by a run's id, written whole or not at all."""

    root: Path

    @property
    def running(self) -> Path:
        return self.root / "running"

    @property
    def outbox(self) -> Path:
        return self.root / "outbox"

    @property
    def refused(self) -> Path:
        return self.root / "refused"

    @property
    def to_repeat(self) -> Path:
        """Runs that failed before the solver had ever worked."""
        return self.root / "repeat"

    def run_folder(self, run: Run) -> Path:
        return self.root / "runs" / f"{run.number:04d}-{run.id}"

    def claim(self, run: Run, pid: int) -> None:
        """Notes that a process of this machine works on the run."""
        write(self.running, run.id, {"host": socket.gethostname(), "pid": pid, "since": time.time()}, durably=False)

    def beat(self, run: Run) -> None:
        with suppress(OSError):
            os.utime(path_of(self.running, run.id))

    def claims(self) -> Iterator[tuple[str, bool]]:
        """Each claimed run's id, and whether a process still works on it."""
        for run_id, claim in records(self.running):
            with suppress(FileNotFoundError):
                silence = time.time() - path_of(self.running, run_id).stat().st_mtime
                yield run_id, _lives(claim) if claim.get("host") == socket.gethostname() else silence < _SILENCE_SECONDS


def path_of(folder: Path, run_id: str) -> Path:
    return folder / f"{run_id}.json"


def write(folder: Path, run_id: str, record: Json, durably: bool = True) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / f"{run_id}.{os.getpid()}.part"
    with unfinished.open("w") as file:
        json.dump(record, file)
        file.flush()
        if durably:
            os.fsync(file.fileno())
    unfinished.replace(path_of(folder, run_id))
    if durably:  # the new name is on disk only once its folder is
        handle = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network filesystems cannot
            os.fsync(handle)
        os.close(handle)


def records(folder: Path) -> Iterator[tuple[str, Json]]:
    """A damaged one is empty."""
    for path in sorted(folder.glob("*.json")):
        try:
            yield path.stem, json.loads(path.read_bytes())
        except ValueError:
            yield path.stem, {}
        except FileNotFoundError:  # another runner has dealt with it
            continue


def remove(folder: Path, run_id: str) -> bool:
    """False if another runner was first."""
    try:
        path_of(folder, run_id).unlink()
    except FileNotFoundError:
        return False
    return True


def _lives(claim: Json) -> bool:
    try:
        process = psutil.Process(claim["pid"])
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < claim["since"] + 5
    except psutil.Error:
        return False
