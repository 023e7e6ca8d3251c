"""What every kind of solver offers to the runner."""

import os
import shlex
import shutil
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from core.spec import Spec
from emulant.errors import SetupError
from emulant.solvers.reading import Rule
from emulant.values import Run

STDOUT = "stdout.log"
STDERR = "stderr.log"
NOT_NOW = 75
"""EX_TEMPFAIL: the exit status of a solver that could not try, as without a licence. The run is not spent."""

Words = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given),
]
Paths = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Setting(NamedTuple):
    """What a solver knows of its study."""

    home: Path  # the study file's folder
    inputs: list[str]
    outputs: dict[str, Rule]


class Launch(NamedTuple):
    command: list[str]
    inputs: dict[str, float]  # as the solver gets them, after any rounding


class RunFailed(Exception):
    """The solver ended well, but left no result."""


class Solver(Spec):
    timeout: Annotated[float, Field(gt=0)] = 86_400.0
    """Seconds for one run."""
    files: Paths = Field(default=[])
    """Files, folders and patterns to copy into each run's folder."""

    def check(self, setting: Setting) -> list[str]:
        """Raises SetupError if no run could succeed. Gives what is merely odd."""
        for pattern in self.files:
            if not _matches(setting.home, pattern):
                raise SetupError(f"solver.files: nothing in {setting.home} is named {pattern!r}")
        return []

    def copy_files(self, setting: Setting, folder: Path) -> None:
        for source in (path for pattern in self.files for path in _matches(setting.home, pattern)):
            if not folder.is_relative_to(source):  # a pattern may match the folder of the runs
                (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)

    @abstractmethod
    def prepare(self, setting: Setting, run: Run, folder: Path) -> Launch:
        """Writes the solver's input."""

    @abstractmethod
    def read(self, setting: Setting, folder: Path) -> tuple[dict[str, Any], list[str]]:
        """The outputs that it found, and why it lacks the others. May raise RunFailed."""


def program_path(home: Path, program: str) -> str:
    """Beside the study file, or else on the path."""
    if found := shutil.which(home / program) or ("/" not in program and shutil.which(program)):
        return os.path.abspath(found)  # noqa: PTH100  (a link's own name matters, as for a virtual environment)
    cause = "is not executable; run chmod +x on it" if (home / program).is_file() else "is not installed, or misspelt"
    raise SetupError(f"the solver's program {program!r} {cause}")


def copy_named_files(home: Path, arguments: list[str], folder: Path, results: set[str]) -> None:
    """So that a command such as `python solver.py` works as it does by hand. Old `results` stay behind."""
    for name in set(arguments) - results:
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        if inside and os.path.isfile(home / name) and not (folder / name).exists():  # noqa: PTH113  (any text is safe)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(home / name, folder / name)


def read_result(folder: Path, name: str) -> str:
    try:
        return (folder / name).read_text("utf-8", errors="replace")
    except OSError as error:
        raise RunFailed(f"the solver left no file {name!r}") from error


def _matches(home: Path, pattern: str) -> list[Path]:
    path = home / pattern
    return [path] if path.exists() else sorted(path.parent.glob(path.name))
