"""A Python function, called in a process of its own."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from emulant.errors import SetupError
from emulant.solvers.solver import Launch, RunFailed, Setting, Solver, program_path, read_result
from emulant.values import Run

SCRIPTS = Path(__file__).with_name("scripts")


class Function(Solver):
    function: Annotated[str, Field(min_length=1)]
    """`file.py:name` or `package.module:name`."""
    python: str | None = None
    """By default that of the active virtual or conda environment, or else emulant's own."""

    def check(self, setting: Setting) -> list[str]:
        module, _, name = self.function.rpartition(":")
        if not (module and name):
            raise SetupError(f"solver.function: {self.function!r} should be like 'model.py:simulate'")
        if module.endswith(".py") and not (setting.home / module).is_file():
            raise SetupError(f"solver.function: there is no file {setting.home / module}")
        self._interpreter(setting)
        return super().check(setting)

    def prepare(self, setting: Setting, run: Run, folder: Path) -> Launch:
        script = str(SCRIPTS / "call_function.py")
        return Launch([self._interpreter(setting), script, str(setting.home), self.function], run.inputs)

    def read(self, setting: Setting, folder: Path) -> tuple[dict[str, Any], list[str]]:
        returned, names = json.loads(read_result(folder, "outputs.json")), list(setting.outputs)
        if isinstance(returned, dict):
            if not returned.keys() & names:
                raise RunFailed(f"the function returned {', '.join(returned)}, and the outputs are {', '.join(names)}")
            return {name: returned.get(name) for name in names}, []
        if len(names) == 1:
            return {names[0]: returned}, []
        if not isinstance(returned, list) or len(returned) != len(names):
            raise RunFailed(f"the function should return a dict, or one value for each of {', '.join(names)}")
        return dict(zip(names, returned, strict=True)), []

    def _interpreter(self, setting: Setting) -> str:
        active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
        return program_path(setting.home, self.python or ("python" if active else sys.executable))
