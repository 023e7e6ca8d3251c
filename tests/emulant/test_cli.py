import re
import subprocess

import numpy as np
import pytest
from scipy import stats

from emulant.problems import PROBLEMS
from tests.support import ROOT, emulant, space_of


def test_the_demo_runs_from_an_installed_wheel_beside_a_users_own_modules(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    (tmp_path / "core.py").write_text("raise SystemExit('the wrong core')")
    command = ["uv", "tool", "run", "--quiet", "--isolated", "--from", wheel, "emulant", "demo", "p2", "--budget", "80"]
    demo = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert demo.returncode == 0, demo.stderr
    assert "80/80" in demo.stdout
    rows = re.findall(r"(?:mean|std|skewness|kurtosis) +(\S+)", demo.stdout)
    assert [float(value) for value in rows] == pytest.approx(PROBLEMS["P2"].reference, abs=0.01)


def test_an_unknown_problem_lists_the_known_ones():
    refused = emulant("demo", "P9")
    assert refused.returncode == 2
    assert "1d, P1" in refused.stderr


def test_a_second_server_names_the_first(server, tmp_path):
    same_folder = emulant("serve", "--data", server.data, "--port", 0)
    assert same_folder.returncode == 1
    assert f"{server.url} (process {server.process.pid})" in same_folder.stderr
    same_port = emulant("serve", "--data", tmp_path, "--port", server.port)
    assert same_port.returncode == 1
    assert "choose another --port" in same_port.stderr


@pytest.mark.parametrize("name", PROBLEMS)
def test_reference_moments_agree_with_direct_sampling(name):
    problem = PROBLEMS[name]
    space = space_of(problem.inputs)
    u = stats.qmc.Sobol(problem.dimension, rng=7).random_base2(18)
    y = problem.function(space.restore(space.from_unit_cube(u)).T)
    sampled = [y.mean(), y.std(), stats.skew(y), stats.kurtosis(y, fisher=False)]
    np.testing.assert_allclose(problem.reference, sampled, rtol=5e-3)
