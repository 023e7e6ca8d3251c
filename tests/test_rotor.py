import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import eigh

from examples.rotor import rotor
from tests.support import ROOT


def test_the_shaft_has_the_frequencies_of_a_pinned_timoshenko_beam():
    E, poisson, density = 2.11e11, 0.3, 7810
    translation, rotary, stiffness = rotor.shaft(E, poisson, density, elements=24)
    free = np.delete(np.arange(len(stiffness)), [0, -2])
    found = eigh(stiffness[np.ix_(free, free)], (translation + rotary)[np.ix_(free, free)], eigvals_only=True)
    gyration, shear = rotor.DIAMETER**2 / 16, 6 * (1 + poisson) / (7 + 6 * poisson) * E / (2 + 2 * poisson)
    for mode in (1, 2, 3):
        k = mode * np.pi / rotor.LENGTH
        exact = np.roots(
            [density**2 * gyration / shear, -density * (1 + gyration * k**2 * (1 + E / shear)), E * gyration * k**4]
        ).min()
        assert found[mode - 1] == pytest.approx(exact, rel=5e-4)


def test_a_finer_time_step_changes_little_and_the_run_passes_the_critical_speed():
    assert rotor.peak_response(rotor.MEANS) == pytest.approx(rotor.peak_response(rotor.MEANS, step=5e-5), rel=2e-3)
    M, _, _, K = rotor.matrices(rotor.MEANS)
    assert np.sqrt(eigh(K, M, eigvals_only=True)[1]) < 0.6 * rotor.FINAL_SPEED


def test_the_example_runs_through_the_service(server):
    command = [sys.executable, ROOT / "examples" / "rotor" / "study.py", "45"]
    printed = subprocess.run(
        command, env=os.environ | {"EMULANT_URL": server.url}, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert float(printed.split()[3]) == pytest.approx(rotor.peak_response(rotor.MEANS), rel=0.1)
