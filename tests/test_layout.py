import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = ["emulant", "worker", "service", "core"]
FORBIDDEN = {
    "core": [*LAYERS[:3], "fastapi", "sqlalchemy", "time", "os"],
    "service": LAYERS[:2],
    "service/studies": ["service.api", "fastapi"],
    "service/store": ["service.api", "service.studies"],
    "worker": ["emulant", "service.api", "service.studies", "fastapi"],
    "migrations": LAYERS,
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_run_down_the_layers(folder):
    found = [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imports(path)]
    assert found
    assert [pair for pair in found if any(f"{pair[1]}.".startswith(f"{up}.") for up in FORBIDDEN[folder])] == []


def test_the_client_and_the_command_line_load_nothing_heavy():
    script = "import sys, emulant.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "emulant.client" in loaded
    assert not {*LAYERS[1:], "numpy", "pydantic", "fastapi", "sqlalchemy"} & set(loaded)
