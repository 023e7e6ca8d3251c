"""A model behind a UM-Bridge server."""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import Field

from core.spec import unknown_name
from emulant.errors import SetupError
from emulant.solvers.function import SCRIPTS
from emulant.solvers.scripts.call_umbridge import call
from emulant.solvers.solver import Launch, RunFailed, Setting, Solver, read_result
from emulant.values import Run


class UmBridge(Solver):
    umbridge: str
    """The server's URL."""
    model: str = "forward"
    config: dict[str, Any] = Field(default={})

    def check(self, setting: Setting) -> list[str]:
        try:
            if self.model not in (models := call(self._url, "Info")["models"]):
                raise SetupError(f"solver.model: {unknown_name('model', self.model, models)}")
            asked = {"name": self.model, "config": self.config}
            theirs = [
                sum(call(self._url, f"{kind}Sizes", asked)[f"{kind.lower()}Sizes"]) for kind in ("Input", "Output")
            ]
        except (OSError, ValueError, KeyError) as error:
            raise SetupError(f"solver.umbridge: no UM-Bridge server answers at {self._url}: {error}") from error
        if theirs != (ours := [len(setting.inputs), _width(setting)]):
            sizes = "takes {} values and gives {}, and the study has {} and {}".format(*theirs, *ours)
            raise SetupError(f"solver.model: {self.model!r} {sizes}")
        return super().check(setting)

    def prepare(self, setting: Setting, run: Run, folder: Path) -> Launch:
        (folder / "request.json").write_text(json.dumps({"name": self.model, "config": self.config}))
        return Launch([sys.executable, "-P", str(SCRIPTS / "call_umbridge.py"), self._url], run.inputs)

    def read(self, setting: Setting, folder: Path) -> tuple[dict[str, Any], list[str]]:
        flat = [value for vector in json.loads(read_result(folder, "outputs.json")) for value in vector]
        if len(flat) != _width(setting):
            raise RunFailed(f"the model gave {len(flat)} values, and the study has {_width(setting)}")
        values, rules = iter(flat), setting.outputs
        return {
            name: list(islice(values, rule.size)) if rule.size else next(values) for name, rule in rules.items()
        }, []

    @property
    def _url(self) -> str:
        return self.umbridge.rstrip("/") if "://" in self.umbridge else f"http://{self.umbridge}"


def _width(setting: Setting) -> int:
    return sum(rule.size or 1 for rule in setting.outputs.values())
