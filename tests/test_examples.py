import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import ROOT, Api, emulant, require_programs

MEAN_DEFLECTION = 1000 * 8 / (3 * 2.1e11 * 1e-6) * (1 + (1e10 / 2.1e11) ** 2)


@pytest.fixture
def examples(tmp_path):
    return Path(
        shutil.copytree(ROOT / "examples", tmp_path / "my examples", ignore=shutil.ignore_patterns("*.emulant"))
    )


def run_columns(server, path):
    ended = emulant("run", path, "--parallel", 2, "--url", server.url)
    assert ended.returncode == 0, ended.stderr
    runs = Api(server.url).call("GET", f"/v1/studies/{path.stem}/runs")["runs"]
    assert len(runs) == 24
    return [np.array([run[part][name] for run in runs]) for part in ("inputs", "outputs") for name in runs[0][part]]


def test_the_shell_loop(server, examples):
    require_programs("bash", "curl", "jq", "awk")
    printed = subprocess.check_output([examples / "shell/beam.sh"], env=os.environ | {"EMULANT_URL": server.url})
    assert json.loads(printed)["mean"]["value"] == pytest.approx(MEAN_DEFLECTION, rel=1e-4)


def test_the_fortran_fin_matches_its_closed_form(server, examples):
    require_programs("gfortran")
    subprocess.run(["gfortran", "fin.f90", "-o", "fin"], cwd=examples / "fortran", check=True)
    k, h, t, heat, excess = run_columns(server, examples / "fortran/fin.toml")
    m = np.sqrt(2 * h / (k * t))
    np.testing.assert_allclose(heat, 80 * k * t * m * np.tanh(0.05 * m), rtol=1e-5)
    np.testing.assert_allclose(excess[:, -1], 80 / np.cosh(0.05 * m), rtol=1e-5)


def test_the_ngspice_filter_matches_its_closed_form(server, examples):
    require_programs("ngspice")
    R, L, C, peak, _ = run_columns(server, examples / "ngspice/filter.toml")
    damping = R / 2 * np.sqrt(C / L)
    np.testing.assert_allclose(peak, -20 * np.log10(2 * damping * np.sqrt(1 - damping**2)), rtol=1e-4)


def test_the_tasks_of_an_array_share_one_study(server, examples):
    file = (examples / "python/beam.toml").rename(examples / "python/array.toml")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"EMULANT_URL": server.url, "SLURM_CPUS_PER_TASK": "2", "PATH": path}
    tasks = [subprocess.Popen(["bash", examples / "slurm/array.sh", file], env=environment) for _ in range(3)]
    assert [task.wait(200) for task in tasks] == [0, 0, 0]
    assert len(list(examples.glob("python/array.emulant/runs/*"))) == 20
    moments = Api(server.url).call("GET", "/v1/studies/array/moments")
    assert moments["outputs"]["deflection"]["mean"]["value"] == pytest.approx(MEAN_DEFLECTION, rel=1e-4)
