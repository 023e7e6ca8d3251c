"""Calls a user's function. It runs in the user's Python, which may be older and lack emulant."""

import importlib
import inspect
import json
import sys
from pathlib import Path


def main(home: str, target: str) -> None:
    module, _, name = target.rpartition(":")
    if module.endswith(".py"):
        home, module = str((Path(home) / module).parent), Path(module).stem
    sys.path[0] = home
    function = getattr(importlib.import_module(module), name)
    inputs = json.loads(Path("inputs.json").read_bytes())
    parameters = inspect.signature(function).parameters
    by_keyword = set(inputs) <= set(parameters) or any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    returned = function(**inputs) if by_keyword else function(inputs)
    text = json.dumps(returned, default=lambda value: value.tolist() if hasattr(value, "tolist") else float(value))
    Path("outputs.json").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
