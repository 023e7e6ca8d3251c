import json
import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, require_programs

MEAN_DEFLECTION = 1000 * 8 / (3 * 2.1e11 * 1e-6) * (1 + (1e10 / 2.1e11) ** 2)


def run_example(language, interpreter, server):
    (example,) = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    environment = os.environ | {"EMULANT_URL": server.url}
    return subprocess.run([*interpreter, example], env=environment, stdout=subprocess.PIPE, check=True).stdout


def test_the_curl_walk_through(server):
    require_programs("bash", "curl", "jq", "awk")
    moments = json.loads(run_example("bash", ["bash", "-ec"], server))
    assert moments["runs"] == 30
    assert moments["mean"]["value"] == pytest.approx(MEAN_DEFLECTION, rel=1e-4)


def test_the_python_example(server):
    assert float(run_example("python", [sys.executable, "-c"], server)) == pytest.approx(MEAN_DEFLECTION, rel=1e-4)
